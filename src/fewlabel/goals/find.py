"""The goal of finding the items of one class, until a stated share of all of them is proven to be found."""

import secrets
from collections.abc import Mapping, Sequence
from typing import Any, Self

import numpy as np

from fewlabel import recipe
from fewlabel.answers.classes import required
from fewlabel.answers.sought import YES
from fewlabel.arrays import as_list, largest
from fewlabel.auditing import audits
from fewlabel.auditing.search import Search, search_of
from fewlabel.errors import FewlabelError
from fewlabel.goals import pacing
from fewlabel.goals.base import Goal, Wanted
from fewlabel.goals.dealing import Deal
from fewlabel.goals.known import store_known
from fewlabel.goals.search_progress import progress_of
from fewlabel.goals.sought_class import class_to_find, guard_class
from fewlabel.media import medium_of
from fewlabel.names import name_key
from fewlabel.progress import log
from fewlabel.store import ProjectFile
from fewlabel.tables import as_cell, as_text, storable
from fewlabel.tables.added import FIND_COPY, FIND_RANK, FIND_STATUS
from fewlabel.tasks.base import Report, Task
from fewlabel.training import Trainer
from fewlabel.training.near_copies import Copies
from fewlabel.training.ranking import Ranker, Wish

USUAL_RECALL = 0.95
LONGEST_DESCRIPTION = 20_000
SPARE_PICKS = 50  # Another process may take some of the picks first.


class Find(Goal):
    """A goal whose terms are the class's `name` and `class_id`, the `recall`, and any words `about` the class.

    They also have the revision `since` which the items have been picked for this class and by these words.
    """

    is_blind = is_quick = promises = True
    labels_the_rest = False
    keywords = ("recall", "about", "known")
    when_done = "The recall is proven"
    _known: Sequence[str] = ()
    _ranker: Ranker | None = None

    @classmethod
    def stated(cls, name: str, keywords: Mapping[str, Any]) -> Self:
        about, known = keywords.get("about"), keywords.get("known")
        about = None if about is None else storable(str(about)).strip()
        goal = cls(name, {"name": required(keywords[name]), "recall": keywords.get("recall"), "about": about})
        goal._known = [] if known is None else [as_text(as_cell(one)).strip() for one in as_list(known)]
        return goal

    def check(self, task: Task) -> None:
        task.require_classes("Finding")
        if (recall := self.terms["recall"]) is not None and not (isinstance(recall, int | float) and 0 < recall <= 1):
            raise FewlabelError(f"The recall must be above 0 and at most 1, such as 0.95, not {recall!r}.")
        if len(self.terms["about"] or "") > LONGEST_DESCRIPTION:
            raise FewlabelError(
                f"The description is longer than {LONGEST_DESCRIPTION:,} characters, which is the limit."
            )

    def settle(self, file: ProjectFile, who: str) -> None:
        """What a person leaves out stays as it was, if the class is the same."""
        if self.terms["about"] and not medium_of(file).has_text:
            raise FewlabelError("A description is compared with the items' text, and these have none. Use --known.")
        class_id = class_to_find(file, self.terms["name"], who)
        name = file.log.classes().label(class_id)
        before = file.setting(self.name) if file.sought == name else {"recall": USUAL_RECALL, "about": ""}
        given = {key: value for key, value in self.terms.items() if value is not None}
        self.terms = before | given | {"name": name, "class_id": class_id}
        if "since" not in before or self.terms["about"] != before["about"]:
            self.terms["since"] = file.log.revision
        if file.setting("search_seed") is None:  # It fixes the order of the draws, for all of the project's searches.
            file.configure(search_seed=secrets.randbits(64))
        store_known(file, name, self._known, who)

    def guard_class(self, file: ProjectFile, old: str, new: str | None) -> None:
        guard_class(file, old, new)

    def next_items(self, trainer: Trainer, count: int) -> Wanted:
        file, ranker = trainer.file, self._ranker_of(trainer)
        if trainer.has_features:
            audits.note_unreadable(trainer)
        if self.is_met(file):
            return Wanted([])
        search, out = search_of(file), file.handouts.out()
        wish, unread = self._wish(search), np.flatnonzero(search.is_unread)
        scores = ranker.scores(wish, search.found, search.rejected)
        likeliest = unread[largest(scores[unread], count + len(out) + SPARE_PICKS)].tolist()
        # Added items whose turn has passed must all be read, and their order makes no difference to the proof.
        passed = sorted(search.owed - search.draws.keys(), key=scores.__getitem__, reverse=True)
        first = trainer.of_people().drifted(file.handouts.returned())
        picks = [item for item in first + passed + likeliest if item not in out]
        has_lead = bool(len(search.found) or wish.trust == recipe.DESCRIPTION_TRUST or search.state.sources)
        turns = pacing.scouting_turns(search, len(out), count, has_lead)
        for turn, scout in zip(turns, ranker.scouts(unread, search.read, len(turns)) if turns else (), strict=False):
            picks.insert(turn, scout)
        return Wanted(picks, copies=ranker.copies())

    def hand_out(
        self, file: ProjectFile, wanted: Wanted, holder: str, seconds: float, count: int, insists: bool = True
    ) -> list[int]:
        """Hand out the likeliest items and then the draws that are due, each followed by its near-copies."""
        if not wanted.copies:  # The goal is met.
            return []
        with file.log.changing():
            audits.recall_skipped(file)
            deal = Deal(search_of(file), self.terms["recall"], wanted.copies, count)
            deal.fill(wanted.picks, insists)
            return deal.hand_out(holder, seconds)

    def copies(self, trainer: Trainer) -> Copies:
        return self._ranker_of(trainer).copies()

    def is_met(self, file: ProjectFile) -> bool:
        return search_of(file).tally.proves(self.terms["recall"])

    def report(self, file: ProjectFile) -> Report:
        search = search_of(file)
        about = {
            "kind": self.name,
            self.name: search.name,
            "recall": self.terms["recall"],
            "about": self.terms["about"],
        }
        return about | progress_of(search, self.terms["recall"])

    def promise(self, file: ProjectFile) -> tuple[str, bool]:
        report = self.report(file)
        return report["sentence"] if report["done"] else f"The search is not done. {report['standing']}", True

    def last_proof(self, file: ProjectFile) -> Report | None:
        if not self.is_met(file):
            return None
        report, rows = self.report(file), len(file.items)
        facts = {name: report[name] for name in ("kind", self.name, "recall", "found")}
        covers = f"the items that people have found among the project's {rows:,} rows"
        return facts | {"rows": rows, "sentence": report["standing"], "covers": covers}

    def export_columns(self, trainer: Trainer) -> dict[str, Sequence[Any]]:
        file, ranker = trainer.file, self._ranker_of(trainer)
        search = search_of(file)
        status, ranks = np.full(len(search.is_unread), "unreadable", object), np.full(len(search.is_unread), None)
        status[search.read], status[search.found], status[search.rejected] = "unusable", "found", "rejected"
        status[search.is_unread], columns = "unread", dict[str, Sequence[Any]]()
        try:
            scores = ranker.scores(self._wish(search), search.found, search.rejected)
            unread = np.flatnonzero(search.is_unread)
            ranks[unread[largest(scores[unread], len(unread))]] = range(1, len(unread) + 1)
            if firsts := _duplicates(search, ranker.copies()):
                ids = dict(zip(firsts, file.items.ids(list(firsts.values())), strict=True))
                columns[FIND_COPY] = list(map(ids.get, range(len(status))))
        except (FewlabelError, OSError) as error:  # People's answers must get out, whatever has happened to the model.
            log.warning(f"The unread items are not ranked. {error}")
        return {FIND_STATUS: status.tolist(), FIND_RANK: ranks.tolist()} | columns

    def _ranker_of(self, trainer: Trainer) -> Ranker:
        self._ranker = self._ranker or Ranker(trainer)
        return self._ranker

    def _wish(self, search: Search) -> Wish:
        """A name such as "fraud" describes its class, and one such as "relevant" does not."""
        medium, described = medium_of(search.file), search.state.classes.described().get(search.name)
        own = " ".join([described.text, *described.examples]) if described and medium.has_text else ""
        if about := self.terms["about"] or own:
            return Wish(search.name, about, recipe.DESCRIPTION_TRUST)
        named = medium.class_contents([search.name]) if name_key(search.name) not in YES and medium.has_text else {}
        return Wish(search.name, named.get(search.name, ""), recipe.NAME_TRUST)


def _duplicates(search: Search, copies: Copies) -> dict[int, int]:
    """Give each near-copy's first. Two items of which people found one and rejected the other are no copies."""
    found, rejected = sorted(search.found.tolist()), sorted(search.rejected.tolist())
    rest = np.r_[search.read[search.is_unusable], np.flatnonzero(search.is_unread)].tolist()
    firsts, is_found = copies.among([*found, *rejected, *rest]), set(found).__contains__
    if apart := [item for item in rejected if is_found(firsts.get(item))]:
        ids = search.file.items.listed(apart)
        log.warning(f"Rejected, though a near-copy is found, and so not counted as duplicates: {ids}.")
    return {item: firsts[item] for item in firsts.keys() - apart} | copies.among(apart)
