"""Middleware that rejects other users' and other sites' requests, and sets security headers."""

import re

from starlette.datastructures import Headers, MutableHeaders
from starlette.responses import JSONResponse, RedirectResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from segue.studio.access import AccessTokens

MAX_UPLOAD_BYTES = 50 * 10**9
UPLOAD_PATH = "/api/assets"
UPLOAD_LIMIT_MESSAGE = (
    f"exceeds the studio's limit of {MAX_UPLOAD_BYTES // 10**9} GB. Use the segue command."
)

_MAX_JSON_BYTES = 2 * 10**6
# Any port is accepted, because an SSH tunnel may forward the studio to another one.
_LOOPBACK_HOST = re.compile(r"(127\.0\.0\.1|localhost|\[::1\])(:\d{1,5})?", re.I)
_SECURITY_HEADERS = {
    "Content-Security-Policy": (
        "default-src 'self'; object-src 'none'; base-uri 'none'; form-action 'none'; "
        "frame-ancestors 'none'"
    ),
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-cache",
}


class RequestFilterMiddleware:
    """Passes a request to `app` only if it is same-origin and its path starts with the token."""

    def __init__(self, app: ASGIApp, tokens: AccessTokens) -> None:
        self._app, self._tokens = app, tokens

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                headers = MutableHeaders(scope=message)
                for name, value in _SECURITY_HEADERS.items():
                    headers.setdefault(name, value)
            await send(message)

        app, scope = self._route_request(scope) if scope["type"] == "http" else (self._app, scope)
        await app(scope, receive, send_with_headers)

    def _route_request(self, scope: Scope) -> tuple[ASGIApp, Scope]:
        """Return the application that handles a request, and the scope to pass to it."""
        token, slash, rest = scope["path"].removeprefix("/").partition("/")
        is_authorized, path = self._tokens.is_token(token), f"/{rest}"
        if rejection := _find_rejection(scope, path):
            return rejection, scope
        if is_authorized and slash:
            return self._app, {**scope, "root_path": f"/{token}"}
        if is_authorized or self._tokens.redeem_launch_token(token):
            return RedirectResponse(f"/{self._tokens.token}/"), scope
        message = "This URL lacks the studio's token. Open the complete URL that it printed."
        return create_error_response(403, message), scope


def create_error_response(status: int, message: str) -> JSONResponse:
    """Return the JSON error whose `message` the page displays."""
    return JSONResponse({"error": message}, status)


def _find_rejection(scope: Scope, path: str) -> JSONResponse | None:
    """Return an error if the request's origin or size is not allowed. `path` has no token."""
    headers = Headers(scope=scope)
    host, destination = headers.get("host", ""), headers.get("sec-fetch-dest")
    is_navigation = (scope["method"], path, destination) == ("GET", "/", "document")
    if (
        not _LOOPBACK_HOST.fullmatch(host)
        or headers.get("origin", f"http://{host}") != f"http://{host}"
        or not (is_navigation or headers.get("sec-fetch-site", "none") in ("none", "same-origin"))
    ):
        message = "The studio accepts requests only from its page. Open the URL that it printed."
        return create_error_response(403, message)
    if "transfer-encoding" in headers:
        return create_error_response(411, "The request is chunked. Send a Content-Length.")
    length = int(headers.get("content-length", 0))
    if path != UPLOAD_PATH and length > _MAX_JSON_BYTES:
        return create_error_response(413, "The request exceeds 2 MB. Use fewer spans or beats.")
    if length > MAX_UPLOAD_BYTES:
        return create_error_response(413, f"That file {UPLOAD_LIMIT_MESSAGE}")
    return None
