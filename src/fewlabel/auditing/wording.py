"""The sentences in which both the command line and the page report an audit's findings."""

from fewlabel.errors import counted
from fewlabel.tasks.base import Report, Task


def audit_sentence(task: Task, audit: Report) -> str:
    change = f"new labels since: {audit['labels_since']:,}" if audit["labels_since"] else "with other features"
    model = f"An older model ({change})" if audit["older_model"] else "The model"
    parts = [model, task.describe(audit, f"with 95% confidence, from {audit['answers']:,} audit answers")]
    if audit["skipped"]:
        parts.append(f"Skipped items widen that range; there are {audit['skipped']:,}.")
    if audit["replaced_since"]:
        parts.append(f"That does not hold for the {counted(audit['replaced_since'], 'picture')} replaced since.")
    return " ".join(parts)


def unseen_sentence(chance: float) -> str:
    size = "under 5%" if chance < 0.05 else "over 95%" if chance > 0.95 else f"about {round(chance * 20) / 20:.0%}"
    return f"The chance that a class has not turned up yet is {size}."


def certificate_sentence(certificate: Report) -> str:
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
        pictures = counted(certificate["replaced_since"], "picture")
        parts.append(f"It takes a new audit to cover the {pictures} replaced since.")
    elif more:
        parts.append(f"About {more:,} more audit answers should cover about {certificate['would_cover']:,} items.")
    elif not covered:
        parts.append("More audit answers are unlikely to help: label more items, or ask for a lower accuracy.")
    return " ".join(parts)
