"""Running the page's server."""

import socket
import threading
from pathlib import Path
from typing import Self

import uvicorn
from starlette.types import ASGIApp
from threadpoolctl import ThreadpoolController

from fewlabel.compute import core_count
from fewlabel.errors import FewlabelError
from fewlabel.web.api import make_app
from fewlabel.web.guard import Guard, Token, is_loopback
from fewlabel.web.live import Live
from fewlabel.web.start.desk import Desk
from fewlabel.web.start.uploads import UPLOADS

FIRST_PORT = 8731


class Serving:
    """A server that runs in background threads, between `start` and `stop` or as a context manager.

    It needs the token if it `is_shared`.
    """

    def __init__(
        self, app: ASGIApp, folder: Path, host: str, port: int | None, is_shared: bool, framed_by: str
    ) -> None:
        self._socket = _listen(host, port)
        token = Token(folder / "token") if is_shared else None
        shown = socket.gethostname() if host in ("0.0.0.0", "::") else f"[{host}]" if ":" in host else host
        self.url = f"http://{shown}:{self._socket.getsockname()[1]}/" + (f"?token={token.read()}" if token else "")
        guarded = Guard(app, token, framed_by)
        config = uvicorn.Config(guarded, log_level="error", lifespan="off", ws="none", timeout_graceful_shutdown=3)
        self._server = uvicorn.Server(config)
        self._thread = threading.Thread(target=self._server.run, args=([self._socket],), daemon=True)

    def start(self) -> Self:
        # BLAS threads spin while they wait for a core, so with the encoder and a browser running, fewer are faster.
        blas = ThreadpoolController().select(user_api="blas")
        allowed = [library["num_threads"] for library in blas.info()]  # The user may have set a lower limit.
        self._limits = blas.limit(limits=min([max(1, core_count() // 2), *allowed]))
        self._thread.start()
        return self

    def wait(self) -> None:
        while self._thread.is_alive():
            self._thread.join(0.5)

    def stop(self) -> None:
        self._server.should_exit = True
        self._thread.join()
        self._limits.restore_original_limits()

    def __enter__(self) -> Self:
        return self.start()

    def __exit__(self, *exception: object) -> None:
        self.stop()


class Server(Serving):
    """The page of one project."""

    def __init__(
        self,
        folder: Path,
        host: str = "127.0.0.1",
        port: int | None = None,
        framed_by: str = "'none'",
        shared: bool = False,
    ) -> None:
        self.live, shared = Live(folder), shared or not is_loopback(host)
        super().__init__(make_app(self.live, shared), folder, host, port, shared, framed_by)

    def start(self) -> Self:
        super().start()
        self.live.start()
        return self

    def stop(self) -> None:
        super().stop()
        self.live.stop()


class StartServer(Serving):
    """The start screen, and the pages of the projects in a folder."""

    def __init__(self, folder: Path, host: str = "127.0.0.1", port: int | None = None, shared: bool = False) -> None:
        shared = shared or not is_loopback(host)
        self._desk = Desk(folder, shared)
        super().__init__(self._desk.app, folder / UPLOADS, host, port, shared, "'none'")

    def stop(self) -> None:
        super().stop()
        self._desk.stop()


def _listen(host: str, port: int | None) -> socket.socket:
    """Take the same port every time if it is free, so that an open page finds a restarted server."""
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    problem = None
    for candidate in range(FIRST_PORT, FIRST_PORT + 50) if port is None else [port]:
        try:
            listener = socket.create_server((host, candidate), family=family)
        except OSError as error:
            problem = error.strerror
        else:
            listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            return listener
    raise FewlabelError(f"Cannot listen on {host}: {problem}. Pass another --port or --host.")
