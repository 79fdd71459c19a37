"""Choosing the items to learn from, while a goal's predictions are not yet frozen."""

import numpy as np

from fewlabel.goals.outlook import Outlook
from fewlabel.training import Trainer
from fewlabel.training.gaps import to_ask_again
from fewlabel.trust import Checks

FIRST_LABELS = 40  # With fewer, a model's confidence says too little to plan by.
LABELS_PER_CLASS = 2
CALM_ANSWERS = 100
COVERING = 0.5  # The strategy picks until the labels number this share of the errors that are left.


def lessons(trainer: Trainer, outlook: Outlook | None, last: Checks | None, count: int) -> list[int]:
    """Cover the pool while labels still teach much. Then ask about the least sure items, which settles most errors."""
    out, returned, picks = trainer.file.handouts.out(), trainer.file.handouts.returned(), []
    first = trainer.of_people().drifted(returned)
    if last and has_unlearned_items(trainer, last):
        picks = trainer.of_people().pick(count, avoid=[*returned, *range(last.audit.pool_size)])
    elif not outlook or _is_covering(trainer, outlook):
        picks = trainer.of_people().pick(count, avoid=returned)
    again = to_ask_again(trainer.file, outlook.gaps, count) if outlook else []
    if len(picks) < count and outlook:
        ranked = [item for item in outlook.items[outlook.ranking(outlook.doubts)].tolist() if item not in out]
        best = np.array(ranked[: 5 * count], int)
        _, one_of_each_copy = np.unique(outlook.snapshot.pool.original[best], return_index=True)
        picks += [*best[np.sort(one_of_each_copy)].tolist(), *ranked]
    return list(dict.fromkeys([*first, *again, *picks, *returned]))


def can_plan(trainer: Trainer, outlook: Outlook) -> bool:
    has_sources = bool(trainer.file.log.state().outside)
    needed = max(FIRST_LABELS, 0 if has_sources else LABELS_PER_CLASS * len(outlook.snapshot.classes))
    # A new label ends an audit, so the freeze waits until none has come for a while.
    is_calm = outlook.settled >= min(len(outlook.gaps.items), CALM_ANSWERS, len(outlook.items))
    return is_calm and outlook.labels >= min(needed, len(outlook.items))


def has_unlearned_items(trainer: Trainer, last: Checks) -> bool:
    """A model can be sure and wrong about new items, so it sees some of them before it is frozen again."""
    first = last.audit.pool_size
    needed = min(FIRST_LABELS, int((last.uncovered >= first).sum()) // 10)
    return trainer.has_features and sum(item >= first for item in trainer.file.log.state().answers) < needed


def _is_covering(trainer: Trainer, outlook: Outlook) -> bool:
    is_own_method = trainer.file.setting("strategy") != "auto" or "probabilities" not in outlook.snapshot.head.offers
    errors = float(outlook.doubts.sum()) * outlook.copies
    return trainer.has_features and (is_own_method or outlook.labels < max(FIRST_LABELS, COVERING * errors))
