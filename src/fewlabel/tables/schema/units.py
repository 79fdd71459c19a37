"""Units that can be converted into each other."""

MULTIPLES = {"": 1, "k": 1e3, "K": 1e3, "m": 1e6, "M": 1e6, "mn": 1e6, "mio": 1e6, "B": 1e9, "b": 1e9, "bn": 1e9}
SURE_MULTIPLES = ("k", "K", "M", "mn", "mio", "bn")  # By themselves, m is likelier to be metres, and B bytes.
# Each line has the sizes of some units, with all the spellings of each.
_KINDS = [
    {"b byte bytes": 1, "kb": 1e3, "mb": 1e6, "gb": 1e9, "tb": 1e12, "kib": 2**10, "mib": 2**20, "gib": 2**30},
    {"mg": 1e-3, "g gram grams": 1, "kg kgs": 1e3, "t": 1e6, "oz": 28.349523125, "lb lbs": 453.59237},
    {"mm": 1e-3, "cm": 0.01, "m": 1, "km": 1e3, "in inch inches": 0.0254, "ft feet": 0.3048, "mi mile miles": 1609.344},
    {"ms": 1e-3, "s sec secs second seconds": 1, "m min mins minute minutes": 60, "h hr hrs hour hours": 3600}
    | {"d day days": 86_400, "week weeks": 604_800, "mo month months": 2_629_800, "y yr yrs year years": 31_557_600},
    {"ml": 1e-3, "cl": 0.01, "l litre litres liter liters": 1, "m3": 1e3},
    {"m2 sqm": 1, "ha": 1e4, "km2": 1e6, "ft2 sqft": 0.09290304},
    {"w": 1, "kw": 1e3},
    {"hz": 1, "khz": 1e3, "mhz": 1e6, "ghz": 1e9},
    {"km/h kmh kph": 1, "mph": 1.609344, "m/s": 3.6},
]
KINDS = [{name: size for names, size in kind.items() for name in names.split()} for kind in _KINDS]
LONG_UNITS = sorted(name for kind in KINDS for name in kind if len(name) > 5)
CURRENCIES = {"$": "$", "us$": "$", "usd": "$", "€": "€", "eur": "€", "£": "£", "gbp": "£", "¥": "¥", "jpy": "¥"}
CURRENCIES |= {"₹": "₹", "inr": "₹", "r$": "BRL", "a$": "AUD", "c$": "CAD", "zł": "PLN", "kr": "kr", "kr.": "kr"}
CURRENCIES |= {code.lower(): code for code in "AUD BRL CAD CHF CNY DKK HKD KRW MXN NOK NZD PLN SEK SGD ZAR".split()}  # noqa: SIM905


def ratio(unit: str, base: str) -> float | None:
    """Return how many of `base` make one `unit`, or None if they measure different things."""
    if unit in MULTIPLES and base in MULTIPLES and (unit in SURE_MULTIPLES or base in SURE_MULTIPLES):
        return MULTIPLES[unit] / MULTIPLES[base]
    unit, base = unit.casefold(), base.casefold()
    if unit == base:
        return 1
    return next((kind[unit] / kind[base] for kind in KINDS if unit in kind and base in kind), None)
