"""Keeping other sites and other machines out."""

import secrets
from contextlib import suppress
from html import escape
from ipaddress import ip_address
from pathlib import Path

from starlette.datastructures import URL, Headers, MutableHeaders, QueryParams
from starlette.requests import cookie_parser
from starlette.responses import HTMLResponse, JSONResponse, RedirectResponse, Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from fewlabel.progress import log

LARGEST_REQUEST, LARGEST_UPLOAD = 1_000_000, 2 * 2**30
UPLOAD_PATH = "/api/upload"
POLICY = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; base-uri 'none'"
HEADERS = {
    "Cross-Origin-Resource-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "no-referrer",
}
REFUSAL_PAGE = """<!doctype html><html lang="en"><meta charset="utf-8"><meta name="color-scheme" content="light dark">
<meta name="viewport" content="width=device-width, initial-scale=1"><title>fewlabel</title>
<h1>fewlabel cannot let you in</h1><p>{}</p></html>"""


def is_loopback(host: str) -> bool:
    try:
        return ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"


class Token:
    """It is kept in a file, so that open pages can deliver their answers after a restart. Deleting that revokes it."""

    def __init__(self, path: Path) -> None:
        self._path, self._was_read = path, False

    def read(self) -> str:
        was_read, self._was_read = self._was_read, True
        with suppress(FileNotFoundError):
            if len(token := self._path.read_text().strip()) > 20:
                return token
        self._path.parent.mkdir(exist_ok=True)
        self._path.touch(0o600)
        self._path.write_text(token := secrets.token_urlsafe(24))
        if was_read:
            log.warning(f"The old token no longer works. The address now ends in ?token={token}")
        return token


class Guard:
    """Without a token, only requests that name a loopback host get in, which defeats DNS rebinding.

    `framed_by` lists the origins that may show the page in a frame, such as a notebook's.
    """

    def __init__(self, app: ASGIApp, token: Token | None, framed_by: str = "'none'") -> None:
        self._app, self._token = app, token
        policy = f"{POLICY}; form-action 'none'; frame-ancestors {framed_by}"
        self._headers = HEADERS | {"Content-Security-Policy": policy}

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_guarded(message: Message) -> None:
            if message["type"] == "http.response.start":
                headers = MutableHeaders(scope=message)
                headers.update(self._headers)
                headers.setdefault("Cache-Control", "no-cache")
            await send(message)

        await (self._interception(scope) or self._app)(scope, receive, send_guarded)

    def _interception(self, scope: Scope) -> Response | None:
        headers = Headers(scope=scope)
        if self._token is None and not is_loopback(_host_name(headers.get("host", ""))):
            return _refusal(headers, 403, "This server answers only to localhost. To share it, start it with --shared.")
        if _is_from_elsewhere(scope, headers):
            return _refusal(headers, 403, "Other sites may not use this project.")
        if self._token is not None and (response := _check_token(scope, headers, self._token.read())):
            return response
        if scope["method"] == "POST":
            is_upload, length = scope["path"] == UPLOAD_PATH, headers.get("content-length", "")
            most, kind = (
                (LARGEST_UPLOAD, "application/octet-stream") if is_upload else (LARGEST_REQUEST, "application/json")
            )
            if not length.isdecimal() or int(length) > most or "transfer-encoding" in headers:
                return _refusal(headers, 413, f"A request must state its length, of at most {most:,} bytes.")
            if not headers.get("content-type", "").startswith(kind):
                return _refusal(headers, 415, f"Send this as {kind}.")
        return None


def _is_from_elsewhere(scope: Scope, headers: Headers) -> bool:
    """A proxy may rewrite `Host`, so it need not equal the page's own origin.

    Only a script of that origin can add a header, since this server never grants another origin's preflight. And the
    page's own files hold nothing of a project.
    """
    is_page = scope["method"] == "GET" and scope["path"].endswith("/")
    if headers.get("sec-fetch-site", "none") not in ("none", "same-origin") and not is_page:
        return True
    is_same = headers.get("origin", "").partition("://")[2] == headers.get("host") or "origin" not in headers
    return not (is_same or "x-fewlabel" in headers or (scope["method"] == "GET" and "/api/" not in scope["path"]))


def _check_token(scope: Scope, headers: Headers, token: str) -> Response | None:
    name, cookies = f"fewlabel-{scope['server'][1]}", cookie_parser(headers.get("cookie", ""))
    if secrets.compare_digest(QueryParams(scope["query_string"]).get("token", "").encode(), token.encode()):
        response = RedirectResponse("./")  # This takes the token out of the address bar, also under a proxy's path.
        is_encrypted = headers.get("x-forwarded-proto") == "https"
        response.set_cookie(name, token, httponly=True, samesite="lax", secure=is_encrypted)
        return response
    given = headers.get("authorization", "").removeprefix("Bearer ") or cookies.get(name, "")
    if secrets.compare_digest(given.encode(), token.encode()):
        return None
    return _refusal(headers, 401, "Open the whole address that `fewlabel label` printed, with its present token.")


def _host_name(host: str) -> str:
    with suppress(ValueError):
        if "@" not in host:
            return URL(f"//{host}").hostname or ""
    return ""


def _refusal(headers: Headers, status: int, message: str) -> Response:
    if "text/html" in headers.get("accept", ""):
        return HTMLResponse(REFUSAL_PAGE.format(escape(message)), status)
    return JSONResponse({"error": message}, status)
