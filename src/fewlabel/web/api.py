"""A project's JSON API. docs/page.md lists its routes."""

from collections.abc import Callable
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
from starlette.applications import Starlette
from starlette.background import BackgroundTask
from starlette.responses import FileResponse, Response

from fewlabel.auditing import wording
from fewlabel.errors import StorageError
from fewlabel.project.status import status_of
from fewlabel.trust.rounding import with_range
from fewlabel.web import browsing, cards, overview, themes
from fewlabel.web.actions import Action, read_labels
from fewlabel.web.live import Live
from fewlabel.web.requests import Fields, as_json, goal_terms, route, static_files

MOST_ITEMS = 100
PICTURE_SIDE, LARGEST_SIDE = 1200, 4000
DOWNLOADS = ("csv", "xlsx", "jsonl", "parquet", "ris")


class Api:
    def __init__(self, live: Live, is_shared: bool) -> None:
        self._is_shared = is_shared
        self._live, self._project, self._file = live, live.project, live.file
        self._id = f"{live.file.setting('salt'):x}"

    def state(self, fields: Fields) -> Any:
        state, snapshot, goal = self._file.log.state(), self._live.snapshot, self._live.goal
        status, classes = status_of(self._file, goal), state.classes
        report = status["goal"] or {"done": False}
        old_names = [(name, known) for name, known in classes.old_names().items() if name != classes.label(known)]
        return status | {
            "project": self._id,
            "name": self._project.folder.resolve().name.removesuffix(".fewlabel"),
            "who": self._project.who,
            "is_shared": self._is_shared,
            "revision": state.revision,
            "class_ids": list(classes.in_use),
            "blank": len((self._live.unreadable | state.unreadable) - state.answers.keys()),
            "classes": classes.current(),  # These are the names at exactly that revision.
            "old_names": [[name, classes.label(class_id)] for name, class_id in old_names],
            "trained": snapshot.revision if snapshot else None,
            "control": self._project.task.control,
            "has_model": goal.has_model,
            "has_features": goal.has_model and self._project.medium.has_features,
            "has_text": self._project.medium.has_text,
            "ending": [goal.when_done, report["sentence"]] if report["done"] else None,
            "encoded": self._live.encoded,
            "export_waits": self._live.holds_up_an_export,
            "unreadable": self._unreadable_pictures(),
            "problem": " ".join(self._live.problems.values()),
            "audit_sentence": status["audit"] and wording.audit_sentence(self._project.task, status["audit"]),
            "source_sentences": [wording.source_sentence(name, one) for name, one in status["sources"].items()],
            "unseen_sentence": wording.unseen_sentence(status["advice"]["unseen_class_chance"]),
        }

    def _unreadable_pictures(self) -> dict[str, Any]:
        positions = sorted(self._live.unreadable) if self._project.medium.shown_as == "image" else []
        return {"count": len(positions), "ids": [item.id for item in self._file.items.at(positions[:MOST_ITEMS])]}

    def next(self, fields: Fields) -> Any:
        mode = fields.text("mode", "strategy", ("strategy", "audit"))
        keep = self._project.positions(fields.texts("keep"))
        holder = fields.text("holder")
        fresh = self._live.hand_out(holder, int(fields.number("count", 1, MOST_ITEMS)), keep, mode)
        # A kept item may have gone to someone else, by an audit's draw or while the tab was away.
        taken = {item for item, one in self._file.handouts.out().items() if one.holder != holder and one.how != "skip"}
        answered = self._live.answered_since_asked(keep)
        items = [item for item in dict.fromkeys(keep + fresh) if item not in taken and item not in answered]
        goal = self._live.goal
        made = dict(zip(items, cards.cards(self._live, items, mode != "audit" and not goal.is_blind), strict=True))
        if mode != "audit" and (new := [item for item in items if item not in keep]):
            cards.join_copies(self._live, made, new)
        return list(made.values())

    def spare(self, fields: Fields) -> Any:
        return cards.cards(self._live, self._live.spare(int(fields.number("count", 1, MOST_ITEMS))), suggest=False)

    def actions(self, fields: Fields) -> Any:
        if fields.text("project", self._id) != self._id:
            raise StorageError("The server now holds another project. Start it on this one to save these answers.")
        outcome = Action(self._project, fields).carry_out()
        self._live.changed()
        return outcome

    def answers(self, fields: Fields) -> Any:
        return cards.answers(self._live, fields.texts("ids"))

    def item(self, fields: Fields) -> Any:
        return cards.whole(self._live, self._project.positions([fields.text("id")])[0])

    def number(self, fields: Fields) -> Any:
        return {"label": read_labels(self._project, [fields.text("text")])[0]}

    def history(self, fields: Fields) -> Any:
        entries = self._project.history(limit=50, offset=int(fields.number("offset", 0, 2**53)))
        ids = [entry["id"] for entry in entries if entry["id"] is not None]
        made = {card["id"]: card for card in cards.cards(self._live, self._project.positions(ids), suggest=False)}
        hidden = {id: {"value": None, "previous": None} for id, card in made.items() if card.get("blind")}
        return [entry | {"item": made.get(entry["id"])} | hidden.get(entry["id"], {}) for entry in entries]

    def search(self, fields: Fields) -> Any:
        if "like" in fields:
            return browsing.similar(self._live, self._project.positions([fields.text("like")])[0])
        offset = int(fields.number("offset", 0, 2**53))
        found = browsing.matches(self._live, fields.text("words"))
        return cards.cards(self._live, browsing.page_of(found, offset))

    def count(self, fields: Fields) -> Any:
        return {"count": int(np.count_nonzero(browsing.matches(self._live, fields.text("words"))))}

    def grid(self, fields: Fields) -> Any:
        keep, without = (self._project.positions(fields.texts(name)) for name in ("keep", "without"))
        return browsing.grid(self._live, fields.text("name"), fields.text("holder"), keep, set(without))

    def certificate(self, fields: Fields) -> Any:
        summary = self._project.certificate(fields.number("accuracy", 0.95, 1))
        return summary | {"sentence": wording.certificate_sentence(summary)}

    def goal(self, fields: Fields) -> Any:
        self._project.set_goal(**goal_terms(fields))
        self._live.changed()
        return {"goal": self._project.goal.report(self._file)}

    def task(self, fields: Fields) -> Any:
        self._project.acting_as(fields.text("who", self._project.who)).set_task(fields.text("task"))
        self._live.changed()
        return {"task": self._project.task.name}

    def new_audit(self, fields: Fields) -> Any:
        return {"audit": self._live.open_audit(fields.text("who", self._project.who), new=True)}

    def shares(self, fields: Fields) -> Any:
        shares = self._project.shares().items()
        return [{"name": name, **one, "shown": with_range(self._project.task.shown(one))} for name, one in shares]

    def report(self, fields: Fields) -> Response:
        return Response(self._project.report(), headers={"Cache-Control": "no-store"}, media_type="text/plain")

    def image(self, fields: Fields) -> Response:
        item = self._file.items.at(self._project.positions([fields.text("id")]))[0]
        side = max(int(fields.number("side", PICTURE_SIDE, LARGEST_SIDE)), 16)
        if not (picture := self._project.medium.as_jpeg(self._file, item, side)):
            return as_json({"error": "This item has no picture that can be read."}, 404)
        # The next project on this port may have the same ids, so only an address that names this one is cached.
        caching = "private, max-age=600" if fields.text("project", "") == self._id else "no-store"
        return Response(picture, media_type="image/jpeg", headers={"Cache-Control": caching})

    def export(self, fields: Fields) -> Response:
        self._live.wait_for_encoding()
        folder = TemporaryDirectory()
        path = Path(folder.name, f"labelled.{fields.text('format', 'csv', DOWNLOADS)}")
        self._project.export(path, accuracy=fields.number("accuracy", 0, 1) or None)
        return FileResponse(path, filename=path.name, background=BackgroundTask(folder.cleanup))


def make_app(live: Live, is_shared: bool) -> Starlette:
    api = Api(live, is_shared)
    gets: dict[str, Callable[[Fields], Any]] = {
        "state": api.state,
        "history": api.history,
        "search": api.search,
        "count": api.count,
        "item": api.item,
        "spare": api.spare,
        "number": api.number,
        "certificate": api.certificate,
        "shares": api.shares,
        "report": api.report,
        "image": api.image,
        "export": api.export,
        "overview": lambda _: overview.overview(live),
        "map": lambda _: overview.pool_map(live),
        "themes": lambda fields: themes.themes(live, int(fields.number("count", 8, themes.MOST_THEMES))),
        "mistakes": lambda _: browsing.mistakes(live),
        "disagreements": lambda _: browsing.disagreements(live),
    }
    posts: dict[str, Callable[[Fields], Any]] = {
        "next": api.next,
        "actions": api.actions,
        "answers": api.answers,
        "examples": lambda fields: browsing.examples(live, fields.texts("names")[:MOST_ITEMS]),
        "grid": api.grid,
        "goal": api.goal,
        "audit": api.new_audit,
        "task": api.task,
    }
    routes = [route(name, "GET", handler) for name, handler in gets.items()]
    routes += [route(name, "POST", handler) for name, handler in posts.items()]
    return Starlette(routes=[*routes, static_files()])
