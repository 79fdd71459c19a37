"""Findings as sentences, the same on the command line and in the page."""

from typing import Any

from fewlabel.errors import counted


def audit_sentence(audit: dict[str, Any]) -> str:
    model = f"An older model (new labels since: {audit['labels_since']:,})" if audit["older_model"] else "The model"
    if audit["measure"] == "accuracy":
        estimate, low, high = (f"{audit[name]:.1%}" for name in ("estimate", "low", "high"))
        finding, notes = f"gets about {estimate} of the {audit['items']:,} unlabelled items right", ""
    else:
        estimate, low, high, cap = (_rounded(audit[name]) for name in ("estimate", "low", "high", "largest_error"))
        finding = f"is off by about {estimate} on average over the {audit['items']:,} unlabelled items"
        notes = f" No error counts as more than {cap}."
    if audit["skipped"]:
        notes += f" Skipped items widen that range; there are {audit['skipped']:,}."
    if audit["replaced_since"]:
        notes += f" That does not hold for the {counted(audit['replaced_since'], 'picture')} replaced since."
    evidence = f"with 95% confidence, from {audit['answers']:,} audit answers"
    return f"{model} {finding}: between {low} and {high}, {evidence}.{notes}"


def _rounded(value: float) -> str:
    return f"{value:,.0f}" if value >= 100 else f"{value:.3g}"


def unseen_sentence(chance: float) -> str:
    size = "under 5%" if chance < 0.05 else "over 95%" if chance > 0.95 else f"about {round(chance * 20) / 20:.0%}"
    return f"The chance that a class has not turned up yet is {size}."


def certificate_sentence(certificate: dict[str, Any]) -> str:
    target = f"{100 * certificate['accuracy']:g}%"
    covered, more = certificate["covered"], certificate["more_answers"]
    parts = [f"You labelled {certificate['labelled']:,} items."]
    if covered:
        parts.append(f"{covered:,} more are labelled for you, at least {target} of them right (with 95% confidence).")
    else:
        parts.append(f"The audit cannot promise {target} for any of the model's labels yet.")
    if certificate["left"]:
        parts.append(f"{certificate['left']:,} still need a person.")
    if certificate["replaced_since"]:
        parts.append(
            f"It takes a new audit to cover the {counted(certificate['replaced_since'], 'picture')} replaced since."
        )
    elif more:
        parts.append(f"About {more:,} more audit answers should cover about {certificate['would_cover']:,} items.")
    elif not covered:
        parts.append("More audit answers are unlikely to help: label more items, or ask for a lower accuracy.")
    return " ".join(parts)
