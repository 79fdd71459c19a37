"""Checking a request's fields, and turning a function of them into a route."""

import json
import mimetypes
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

from starlette.concurrency import run_in_threadpool
from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Mount, Route
from starlette.staticfiles import StaticFiles

from fewlabel.errors import FewlabelError, StorageError, listing
from fewlabel.tables import storable

STATIC = Path(__file__).parent / "static"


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
        return storable(value)

    def texts(self, name: str) -> list[str]:
        values = self._values.get(name, [])
        if not isinstance(values, list) or not all(isinstance(value, str) for value in values):
            raise FewlabelError(f"The field {name!r} must be a list of strings.")
        return values

    def value(self, name: str) -> Any:
        return self._values.get(name)

    def part(self, name: str) -> Fields:
        return Fields(self._values.get(name) or {})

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


def route(name: str, method: str, handler: Callable[[Fields], Any]) -> Route:
    async def respond(request: Request) -> Response:
        try:
            values = json.loads(await request.body()) if method == "POST" else dict(request.query_params)
        except ValueError, RecursionError:
            return as_json({"error": "The request is not valid JSON."}, 400)
        try:
            result = await run_in_threadpool(lambda: handler(Fields(values)))
        except (FewlabelError, OSError) as error:
            return refusal(error)
        return result if isinstance(result, Response) else as_json(result)

    return Route(f"/api/{name}", respond, methods=[method])


def refusal(error: Exception) -> Response:
    """The status 503 tells the page to keep an answer and try again."""
    return as_json({"error": str(error)}, 503 if isinstance(error, StorageError | OSError) else 400)


def as_json(value: Any, status: int = 200) -> Response:
    return Response(json.dumps(value), status, {"Cache-Control": "no-store"}, "application/json")


def static_files() -> Mount:
    # On Windows the types come from the registry, where .js may be text/plain, and browsers refuse such a script.
    for suffix, kind in {
        ".js": "text/javascript",
        ".css": "text/css",
        ".html": "text/html",
        ".svg": "image/svg+xml",
    }.items():
        mimetypes.add_type(kind, suffix)
    return Mount("/", StaticFiles(directory=STATIC, html=True))


def goal_terms(fields: Fields) -> dict[str, Any]:
    largest, worded = {"accuracy": 1, "shares": 1e30, "recall": 1}, ("find", "about")
    fields.refuse_others(*largest, *worded)  # A misspelt field would clear the goal.
    terms: dict[str, Any] = {name: fields.text(name) for name in worded if name in fields}
    return terms | {name: fields.number(name, 0, most) for name, most in largest.items() if name in fields}
