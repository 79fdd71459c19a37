"""Bounds as people read them. Each is rounded outwards, so that no range looks narrower than it is."""

from collections.abc import Mapping
from decimal import ROUND_CEILING, ROUND_FLOOR, ROUND_HALF_EVEN, Decimal

WAYS = {"estimate": ROUND_HALF_EVEN, "low": ROUND_FLOOR, "high": ROUND_CEILING}


def percents(interval: Mapping[str, float]) -> dict[str, str]:
    return {name: f"{_rounded(100 * interval[name], -1, way)}%" for name, way in WAYS.items()}


def amounts(interval: Mapping[str, float]) -> dict[str, str]:
    """Round to a place that shows three digits of the range's width, or six of a number that is known exactly."""
    width = interval["high"] - interval["low"]
    place = Decimal(width).adjusted() - 2 if width else Decimal(interval["high"]).adjusted() - 5
    return {name: f"{_rounded(interval[name], min(place, 0), way):,f}" for name, way in WAYS.items()}


def with_range(shown: Mapping[str, str]) -> str:
    return "{estimate} ({low} to {high})".format(**shown)


def _rounded(value: float, place: int, way: str) -> Decimal:
    # Twelve digits leave out the noise that would make 0.95 round down to 94.9%.
    return Decimal(f"{value:.12g}").scaleb(-place).to_integral_value(way).scaleb(place) + Decimal(0).scaleb(place)
