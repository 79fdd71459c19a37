"""The start screen's routes. Each project in the folder has its page under p/NAME/, and opens on first use."""

import threading
from itertools import count
from pathlib import Path
from typing import Any
from urllib.parse import quote

from starlette.applications import Starlette
from starlette.concurrency import run_in_threadpool
from starlette.requests import ClientDisconnect, Request
from starlette.responses import FileResponse, Response
from starlette.routing import Mount, Route
from starlette.types import Receive, Scope, Send

from fewlabel.errors import FewlabelError, StorageError, wording_for_form
from fewlabel.project.project import Project, default_folder
from fewlabel.store import FILE_NAME
from fewlabel.tasks import TASKS
from fewlabel.web.api import make_app
from fewlabel.web.guard import LARGEST_UPLOAD, UPLOAD_PATH
from fewlabel.web.live import Live
from fewlabel.web.requests import STATIC, Fields, as_json, goal_terms, refusal, route, static_files
from fewlabel.web.start import preview
from fewlabel.web.start.uploads import Drop, Uploads

MOST_LISTED = 50


class Desk:
    def __init__(self, folder: Path, is_shared: bool) -> None:
        self._folder, self._is_shared, self._uploads = folder.resolve(), is_shared, Uploads(folder.resolve())
        self._open: dict[str, tuple[Live, Starlette]] = {}
        self._made: dict[str, str] = {}
        self._opening, self._making = threading.Lock(), threading.Lock()
        routes = [
            Route("/", lambda _: FileResponse(STATIC / "start.html")),
            Route(UPLOAD_PATH, self._upload, methods=["POST"]),
            route("start", "GET", self._about),
            route("drop", "POST", lambda _: {"drop": self._uploads.new()}),
            route("preview", "POST", lambda fields: preview.preview(self._uploads[fields.text("drop")], fields)),
            route("create", "POST", self._create),
            Mount("/p/{name}", self._serve_project),
        ]
        self.app = Starlette(routes=[*routes, static_files()])

    def stop(self) -> None:
        for live, _ in self._open.values():
            live.stop()

    def _projects(self) -> dict[str, float]:
        """Each project in the folder, with the time of its last change."""
        return {path.parent.name: path.stat().st_mtime for path in self._folder.glob(f"*/{FILE_NAME}")}

    def _about(self, fields: Fields) -> Any:
        newest = sorted(self._projects().items(), key=lambda pair: -pair[1])[:MOST_LISTED]
        projects = [
            {"name": name.removesuffix(".fewlabel"), "address": _address(name), "at": at} for name, at in newest
        ]
        return {"projects": projects, "largest_upload": LARGEST_UPLOAD, "is_shared": self._is_shared}

    async def _upload(self, request: Request) -> Response:
        try:
            fields = Fields(dict(request.query_params))
            drop, size = self._uploads[fields.text("drop")], int(request.headers["content-length"])
            await drop.receive(fields.text("name"), size, request.stream())
        except (FewlabelError, OSError, ClientDisconnect) as error:
            return refusal(error)
        return as_json({})

    def _create(self, fields: Fields) -> Any:
        """A drop makes one project, however often this is asked."""
        drop = self._uploads[key := fields.text("drop")]
        with self._making, wording_for_form():
            self._made[key] = self._made.get(key) or self._new_project(drop, fields).name
        return {"address": _address(self._made[key])}

    def _new_project(self, drop: Drop, fields: Fields) -> Path:
        preview.medium_for(drop, preview.source_of(drop, fields), fields)
        options = preview.choices_in(fields) | preview.flags_in(fields) | goal_terms(fields.part("goal"))
        options["task"] = fields.text("task", among=tuple(TASKS)) if "task" in fields else None
        options |= {"who": fields.text("who", ""), "classes": fields.texts("classes")}
        name = "files" if drop.sources == [drop.folder] else default_folder(drop.sources[0]).stem
        names = (f"{name}-{number}.fewlabel" if number > 1 else f"{name}.fewlabel" for number in count(1))
        folder = next(self._folder / one for one in names if not (self._folder / one).exists())
        Project.create(folder, drop.sources, encode=False, **options).close()
        drop.keep()
        return folder

    async def _serve_project(self, scope: Scope, receive: Receive, send: Send) -> None:
        name = scope["path_params"]["name"]
        try:
            _, app = self._open.get(name) or await run_in_threadpool(self._opened, name)
        except (FewlabelError, OSError) as error:
            # An open page must keep its answers for when the project is back.
            await refusal(StorageError(str(error)))(scope, receive, send)
            return
        await app(scope, receive, send)

    def _opened(self, name: str) -> tuple[Live, Starlette]:
        with self._opening:
            if name not in self._open:
                if name not in self._projects():
                    raise FewlabelError(f"There is no project {name!r} in the folder where the server was started.")
                live = Live(self._folder / name)
                live.start()
                self._open[name] = live, make_app(live, self._is_shared)
        return self._open[name]


def _address(name: str) -> str:
    return f"p/{quote(name, safe='', errors='replace')}/"
