"""Running the page's server."""

import os
import secrets
import socket
import threading
from contextlib import suppress
from pathlib import Path

import uvicorn
from threadpoolctl import threadpool_limits

from fewlabel.errors import FewlabelError
from fewlabel.web.api import make_app
from fewlabel.web.guard import Guard, is_loopback
from fewlabel.web.live import Live

FIRST_PORT = 8731


class Server:
    """A server that runs in background threads, between `start` and `stop` or as a context manager."""

    def __init__(
        self, folder: Path, host: str = "127.0.0.1", port: int | None = None, framed_by: str = "'none'"
    ) -> None:
        self.live = Live(folder)
        self._socket = _listen(host, port)
        token = None if is_loopback(host) else _token(folder)
        shown = socket.gethostname() if host in ("0.0.0.0", "::") else f"[{host}]" if ":" in host else host
        self.url = f"http://{shown}:{self._socket.getsockname()[1]}/" + (f"?token={token}" if token else "")
        guarded = Guard(make_app(self.live), token, framed_by)
        config = uvicorn.Config(guarded, log_level="error", lifespan="off", ws="none", timeout_graceful_shutdown=3)
        self._server = uvicorn.Server(config)
        self._thread = threading.Thread(target=self._server.run, args=([self._socket],), daemon=True)

    def start(self) -> Server:
        # BLAS threads spin while they wait for a core, so with the encoder and a browser running, fewer are faster.
        self._limits = threadpool_limits(max(1, (os.cpu_count() or 1) // 2), "blas")
        self._thread.start()
        self.live.start()
        return self

    def wait(self) -> None:
        while self._thread.is_alive():
            self._thread.join(0.5)

    def stop(self) -> None:
        self._server.should_exit = True
        self._thread.join()
        self.live.stop()
        self._limits.restore_original_limits()

    __enter__ = start

    def __exit__(self, *exception: object) -> None:
        self.stop()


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


def _token(folder: Path) -> str:
    """Return the token. It is kept with the project, so that open pages can deliver their answers after a restart."""
    path = folder / "token"
    with suppress(FileNotFoundError):
        if len(token := path.read_text().strip()) > 20:
            return token
    path.touch(0o600)
    token = secrets.token_urlsafe(24)
    path.write_text(token)
    return token
