"""Keeping other sites and other machines out."""

import secrets
from contextlib import suppress
from ipaddress import ip_address

from starlette.datastructures import URL, Headers, MutableHeaders, QueryParams
from starlette.requests import cookie_parser
from starlette.responses import JSONResponse, RedirectResponse, Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

LARGEST_REQUEST = 1_000_000
POLICY = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; base-uri 'none'"
HEADERS = {
    "Cross-Origin-Resource-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "no-referrer",
}


def is_loopback(host: str) -> bool:
    try:
        return ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"


class Guard:
    """Without a token, only requests that name a loopback host get in, which defeats DNS rebinding.

    `framed_by` lists the origins that may show the page in a frame, such as a notebook's.
    """

    def __init__(self, app: ASGIApp, token: str | None, framed_by: str = "'none'") -> None:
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
        host, length = headers.get("host", ""), headers.get("content-length", "")
        if self._token is None and not is_loopback(_host_name(host)):
            return _refusal(403, "This server answers only to localhost.")
        from_elsewhere = headers.get("sec-fetch-site", "none") not in ("none", "same-origin")
        origin = headers.get("origin", f"http://{host}").partition("://")[2]
        if origin != host or (from_elsewhere and scope["path"] != "/"):
            return _refusal(403, "Other sites may not use this project.")
        if self._token is not None and (response := self._check_token(scope, headers, self._token)):
            return response
        if scope["method"] == "POST":
            if not length.isdecimal() or int(length) > LARGEST_REQUEST or "transfer-encoding" in headers:
                return _refusal(413, f"A request must state its length, of at most {LARGEST_REQUEST:,} bytes.")
            if not headers.get("content-type", "").startswith("application/json"):
                return _refusal(415, "Send JSON, as application/json.")
        return None

    def _check_token(self, scope: Scope, headers: Headers, token: str) -> Response | None:
        name, cookies = f"fewlabel-{scope['server'][1]}", cookie_parser(headers.get("cookie", ""))
        if secrets.compare_digest(QueryParams(scope["query_string"]).get("token", "").encode(), token.encode()):
            response = RedirectResponse("/")  # This takes the token out of the address bar.
            response.set_cookie(name, token, httponly=True, samesite="lax")
            return response
        given = headers.get("authorization", "").removeprefix("Bearer ") or cookies.get(name, "")
        if secrets.compare_digest(given.encode(), token.encode()):
            return None
        return _refusal(401, "Open the whole address that `fewlabel label` printed, with its token.")


def _host_name(host: str) -> str:
    with suppress(ValueError):
        if "@" not in host:
            return URL(f"//{host}").hostname or ""
    return ""


def _refusal(status: int, message: str) -> Response:
    return JSONResponse({"error": message}, status)
