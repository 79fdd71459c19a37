"""The JSON API. docs/page.md lists its routes."""

import json
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from starlette.applications import Starlette
from starlette.background import BackgroundTask
from starlette.concurrency import run_in_threadpool
from starlette.requests import Request
from starlette.responses import FileResponse, Response
from starlette.routing import Mount, Route
from starlette.staticfiles import StaticFiles

from fewlabel.auditing import wording
from fewlabel.errors import FewlabelError, StorageError, listing
from fewlabel.project.status import status_of
from fewlabel.trust.rounding import with_range
from fewlabel.web import browsing
from fewlabel.web.live import Live

MOST_ITEMS = 100
PICTURE_SIDE = 1200
DOWNLOADS = ("csv", "xlsx", "jsonl", "parquet", "ris")
LARGEST_TERMS = {"accuracy": 1, "shares": 1e30, "recall": 1}
WORDED_TERMS = ("find", "about")
WAYS = ("strategy", "audit", "search", "grid", "review", "mistakes", "history")


class Fields:
    """A request's JSON body or query, with each field checked for its type."""

    def __init__(self, values: Any) -> None:
        if not isinstance(values, dict):
            raise FewlabelError("The request must be a JSON object.")
        self._values = values

    def __contains__(self, name: str) -> bool:
        return self._values.get(name) is not None

    def refuse_others(self, *names: str) -> None:
        if others := sorted(self._values.keys() - set(names)):
            raise FewlabelError(f"The request may have {listing(names)}, but not {listing(others)}.")

    def text(self, name: str, default: str | None = None, among: tuple[str, ...] = ()) -> str:
        value = self._values.get(name, default)
        if not isinstance(value, str) or (among and value not in among):
            raise FewlabelError(f"The field {name!r} must be {' or '.join(among) or 'a string'}.")
        return value.encode(errors="backslashreplace").decode()

    def texts(self, name: str) -> list[str]:
        values = self._values.get(name, [])
        if not isinstance(values, list) or not all(isinstance(value, str) for value in values):
            raise FewlabelError(f"The field {name!r} must be a list of strings.")
        return values

    def has_lists(self, name: str) -> bool:
        return isinstance(values := self._values.get(name), list) and any(isinstance(one, list) for one in values)

    def lists(self, name: str) -> list[list[str]]:
        return [Fields({f"{name}[{at}]": one}).texts(f"{name}[{at}]") for at, one in enumerate(self._values[name])]

    def revision(self, name: str) -> int | None:
        return int(self.number(name, 0, 2**53)) if name in self else None

    def number(self, name: str, default: float, most: float) -> float:
        with suppress(TypeError, ValueError, OverflowError):
            if 0 <= (value := float(self._values.get(name, default))) <= most:
                return value
        raise FewlabelError(f"The field {name!r} must be a number from 0 to {most:g}.")


class Api:
    def __init__(self, live: Live) -> None:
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
            "revision": state.revision,
            "classes": classes.current(),  # These are the names at exactly that revision.
            "old_names": [[name, classes.label(class_id)] for name, class_id in old_names],
            "trained": snapshot.revision if snapshot else None,
            "control": self._project.task.control,
            "has_model": goal.has_model,
            "has_features": goal.has_model and self._project.medium.has_features,
            "has_text": self._project.medium.has_text,
            "ending": [goal.when_done, report["sentence"]] if report["done"] else None,
            "encoded": self._live.encoded,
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
        # An audit draws its items even if someone has them, and two people should not answer the same one.
        taken = {item for item, one in self._file.handouts.out().items() if one.sample and one.holder != holder}
        answered = self._live.answered_since_asked(keep)
        items = [item for item in dict.fromkeys(keep + fresh) if item not in taken and item not in answered]
        goal = self._live.goal
        cards = dict(zip(items, browsing.cards(self._live, items, mode != "audit" and not goal.is_blind), strict=True))
        if mode != "audit" and (new := [item for item in items if item not in keep]):
            browsing.join_copies(self._live, cards, new)
        return list(cards.values())

    def actions(self, fields: Fields) -> Any:
        if fields.text("project", self._id) != self._id:
            raise StorageError("The server now holds another project. Start it on this one to save these answers.")
        project, log = self._project.acting_as(fields.text("who", self._project.who)), self._file.log
        token, ids, how = fields.text("token"), fields.texts("ids"), fields.text("how", "strategy", WAYS)
        copies = dict(zip(fields.texts("copies"), project.positions(fields.texts("copies")), strict=True))
        seen, names_at = fields.revision("seen"), fields.revision("names_at")
        suggested = bool(fields.number("suggested", 0, 1)) if "suggested" in fields else None
        tell = partial(project.tell, how=how, token=token, seen=seen, suggested=suggested, names_at=names_at)

        def label() -> None:
            is_set = project.task.control == "choices" and fields.has_lists("labels")
            labels: list[Any] = fields.lists("labels") if is_set else fields.texts("labels")
            with log.reading() as state:  # A near-copy that has got its own answer meanwhile keeps it.
                open_copies = [id for id, item in copies.items() if item not in state.settled()]
            # A tab may have kept one-label answers from before the project changed to several labels.
            chose_one = project.task.control == "choices" and not is_set
            tell([*ids, *open_copies], labels + labels[:1] * len(open_copies), chose_one=chose_one)

        def undo() -> None:
            if "of" not in fields:
                project.undo(int(fields.number("action", 0, 2**53)) or None, token=token)
            elif action := log.action_of(fields.text("of")):
                project.undo(action, token=token)

        kinds: dict[str, Callable[[], object]] = {
            "label": label,
            "unusable": lambda: project.mark_unusable(ids, how=how, token=token, seen=seen, suggested=suggested),
            "skip": lambda: project.skip(ids, token=token),
            "add_class": lambda: project.add_class(fields.text("name"), token=token),
            "rename_class": lambda: project.rename_class(fields.text("name"), fields.text("to"), token=token),
            "delete_class": lambda: project.delete_class(fields.text("name"), token=token),
            "undo": undo,
            "redo": lambda: project.redo(token=token),
        }
        project.noticed(ids)  # This runs outside the transaction, so that a refusal does not undo what it finds.
        with log.changing():
            if log.action_of(token) is None:
                kinds[fields.text("kind", among=tuple(kinds))]()
        self._live.changed()
        return {"action": log.action_of(token)}

    def history(self, fields: Fields) -> Any:
        entries = self._project.history(limit=50, offset=int(fields.number("offset", 0, 2**53)))
        ids = [entry["id"] for entry in entries if entry["id"] is not None]
        cards = {card["id"]: card for card in browsing.cards(self._live, self._project.positions(ids), suggest=False)}
        hidden = {id: {"value": None, "previous": None} for id, card in cards.items() if card.get("blind")}
        return [entry | {"item": cards.get(entry["id"])} | hidden.get(entry["id"], {}) for entry in entries]

    def search(self, fields: Fields) -> Any:
        if "like" in fields:
            return browsing.similar(self._live, self._project.positions([fields.text("like")])[0])
        return browsing.search(self._live, fields.text("words"))

    def grid(self, fields: Fields) -> Any:
        return browsing.grid(self._live, fields.text("name"), fields.text("holder"))

    def certificate(self, fields: Fields) -> Any:
        summary = self._project.certificate(fields.number("accuracy", 0.95, 1))
        return summary | {"sentence": wording.certificate_sentence(summary)}

    def goal(self, fields: Fields) -> Any:
        fields.refuse_others(*LARGEST_TERMS, *WORDED_TERMS)  # A misspelt field would clear the goal.
        terms: dict[str, Any] = {name: fields.text(name) for name in WORDED_TERMS if name in fields}
        terms |= {name: fields.number(name, 0, most) for name, most in LARGEST_TERMS.items() if name in fields}
        self._project.set_goal(**terms)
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
        side = max(int(fields.number("side", PICTURE_SIDE, PICTURE_SIDE)), 16)
        if not (picture := self._project.medium.as_jpeg(self._file, item, side)):
            return _json({"error": "This item has no picture that can be read."}, 404)
        return Response(picture, media_type="image/jpeg", headers={"Cache-Control": "private, max-age=600"})

    def export(self, fields: Fields) -> Response:
        folder = TemporaryDirectory()
        path = Path(folder.name, f"labelled.{fields.text('format', 'csv', DOWNLOADS)}")
        self._project.export(path, accuracy=fields.number("accuracy", 0, 1) or None)
        return FileResponse(path, filename=path.name, background=BackgroundTask(folder.cleanup))


def make_app(live: Live) -> Starlette:
    api = Api(live)
    gets: dict[str, Callable[[Fields], Any]] = {
        "state": api.state,
        "history": api.history,
        "search": api.search,
        "certificate": api.certificate,
        "shares": api.shares,
        "report": api.report,
        "image": api.image,
        "export": api.export,
        "overview": lambda _: browsing.overview(live),
        "map": lambda _: browsing.pool_map(live),
        "mistakes": lambda _: browsing.mistakes(live),
        "disagreements": lambda _: browsing.disagreements(live),
    }
    posts = {
        "next": api.next,
        "actions": api.actions,
        "grid": api.grid,
        "goal": api.goal,
        "audit": api.new_audit,
        "task": api.task,
    }
    routes = [_route(name, "GET", handler) for name, handler in gets.items()]
    routes += [_route(name, "POST", handler) for name, handler in posts.items()]
    return Starlette(routes=[*routes, Mount("/", StaticFiles(directory=Path(__file__).parent / "static", html=True))])


def _route(name: str, method: str, handler: Callable[[Fields], Any]) -> Route:
    async def respond(request: Request) -> Response:
        try:
            values = json.loads(await request.body()) if method == "POST" else dict(request.query_params)
        except ValueError, RecursionError:
            return _json({"error": "The request is not valid JSON."}, 400)
        try:
            result = await run_in_threadpool(lambda: handler(Fields(values)))
        except (FewlabelError, OSError) as error:
            # The status 503 tells the page to keep the answer and try again.
            return _json({"error": str(error)}, 503 if isinstance(error, StorageError | OSError) else 400)
        return result if isinstance(result, Response) else _json(result)

    return Route(f"/api/{name}", respond, methods=[method])


def _json(value: Any, status: int = 200) -> Response:
    return Response(json.dumps(value), status, {"Cache-Control": "no-store"}, "application/json")
