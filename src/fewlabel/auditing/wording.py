"""The sentences in which both the command line and the page report an audit's findings."""

from fewlabel.errors import counted, listing
from fewlabel.tasks.base import Report, Task
from fewlabel.trust.rounding import percents, with_range

WEAK = 0.9  # A class is named if its precision or its recall seems to be under this.


def audit_sentence(task: Task, audit: Report) -> str:
    change = f"new labels since: {audit['labels_since']:,}" if audit["labels_since"] else "with other features"
    model = f"An older model ({change})" if audit["older_model"] else "The model, as it was when the audit began,"
    parts = [model, task.describe(audit, f"with 95% confidence, from {audit['answers']:,} audit answers")]
    if audit["skipped"]:
        parts.append(f"Skipped items widen that range; there are {audit['skipped']:,}.")
    if audit["added_since"]:
        parts.append(f"That says nothing about the {counted(audit['added_since'], 'item')} added since.")
    if audit["replaced_since"]:
        parts.append(f"That does not hold for the {counted(audit['replaced_since'], 'picture')} replaced since.")
    return " ".join(parts)


def class_caveats(classes: Report) -> list[str]:
    """Name the classes for which a high accuracy of the whole file is little comfort."""
    rare = [name for name, one in classes.items() if one["too_rare"]]
    worst = {name: min(one["precision"]["estimate"], one["recall"]["estimate"]) for name, one in classes.items()}
    weak = sorted((name for name in classes if worst[name] < WEAK and name not in rare), key=worst.__getitem__)
    parts = [f"{_some(rare)} too rare to vouch for, given the checks so far." if rare else ""]
    parts += [f"{_some(weak)} often missed, or given wrongly, going by the checks so far." if weak else ""]
    return list(filter(None, parts))


def class_cells(quality: Report) -> list[str]:
    """Write a class's precision, its recall, and a note."""
    ranges = [with_range(percents(quality[measure])) for measure in ("precision", "recall")]
    return [*ranges, "too rare to vouch for" if quality["too_rare"] else ""]


def _some(names: list[str]) -> str:
    return f"The class {listing(names)} is" if len(names) == 1 else f"{len(names):,} classes ({listing(names, 3)}) are"


def source_sentence(name: str, source: Report) -> str:
    start = f"{name!r} gave {counted(source['labels'], 'label')}"
    if not source["accuracy"]:
        return f"{start}."
    finding = "about {estimate} of them right: between {low} and {high}".format(**percents(source["accuracy"]))
    return f"{start}, {finding}, with 95% confidence."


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
