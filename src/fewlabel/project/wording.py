"""Findings as sentences, the same on the command line and in the page."""

from typing import Any


def audit_sentence(audit: dict[str, Any]) -> str:
    model = f"An older model (new labels since: {audit['labels_since']:,}) got" if audit["older_model"] else "The model gets"
    skipped = f" Skipped items widen that range; there are {audit['skipped']:,}." if audit["skipped"] else ""
    return (
        f"{model} about {audit['estimate']:.1%} of the {audit['items']:,} unlabelled items right: between "
        f"{audit['low']:.1%} and {audit['high']:.1%}, with 95% confidence, from {audit['answers']:,} audit answers."
        + skipped
    )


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
    if more:
        parts.append(f"About {more:,} more audit answers should cover about {certificate['would_cover']:,} items.")
    elif not covered:
        parts.append("More audit answers are unlikely to help: label more items, or ask for a lower accuracy.")
    return " ".join(parts)
