"""What labels say about the items that the model cannot tell from the labelled ones."""

import unicodedata
from collections import Counter, defaultdict
from operator import attrgetter

import numpy as np

from fewlabel.arrays import Array
from fewlabel.errors import counted, listing
from fewlabel.learner import Learner
from fewlabel.progress import log
from fewlabel.store.items import Item
from fewlabel.store.project_file import ProjectFile


def judge_copies(file: ProjectFile, classes: list[str], verdicts: Array) -> None:
    """A copy of a labelled text or picture gets its label, which is certain if people gave all copies the same."""
    answers, codes = file.log.state().answers, {name: code for code, name in enumerate(classes)}
    given = defaultdict[bytes, Counter[str | None]](Counter)
    for item, digest in file.items.digests_at(answers):
        if digest:
            given[digest][answers[item].label] += 1
    for item, digest in file.items.with_digests(given):
        label, agreeing = given[digest].most_common(1)[0]
        if label in codes and item < len(verdicts):
            total = given[digest].total()
            verdicts[item] = codes[label], 1 if agreeing == total else _chance(agreeing, total, len(classes))


def doubt_lookalikes(file: ProjectFile, learner: Learner, verdicts: Array, is_text: bool) -> None:
    """Other content may have the features of a labelled item. The model is then sure for no good reason."""
    examples, original = learner.examples[learner.examples.ids >= 0], learner.pool.original
    is_alike = np.isin(original, original[examples.ids]) & learner.pool.present
    is_alike[examples.ids] = False
    alike = file.items.at(np.flatnonzero(is_alike).tolist())
    examples = examples[np.isin(original[examples.ids], original[np.flatnonzero(is_alike)])]
    identity = _gist if is_text else attrgetter("digest")
    given, known = defaultdict[int, Counter[int]](Counter), set()
    for item, target in zip(file.items.at(examples.ids.tolist()), examples.targets.tolist(), strict=True):
        given[original[item.position]][target] += 1
        known.add(identity(item))
    strangers = [item for item in alike if identity(item) not in known]
    for item in strangers:
        votes, (code, confidence) = given[original[item.position]], verdicts[item.position]
        verdicts[item.position, 1] = min(
            confidence, _chance(votes[int(code)], votes.total(), len(learner.model_classes))
        )
    if strangers:
        log.warning(
            f"The encoder cannot tell {counted(len(strangers), 'item')} from labelled ones with other content, so the "
            f"model's confidence is low there: {listing(item.id for item in strangers)}."
        )


def _chance(agreeing: int, total: int, class_count: int) -> float:
    """Laplace's rule of succession."""
    return (agreeing + 1) / (total + class_count)


def _gist(item: Item) -> str:
    """Encoders ignore letter case, spacing and accents on purpose, so a difference in those alone is no surprise."""
    letters = unicodedata.normalize("NFD", item.content.casefold())
    return "".join(letter for letter in letters if not letter.isspace() and not "\u0300" <= letter <= "\u036f")
