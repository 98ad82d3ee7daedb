"""Keeps other sites and other users out, and keeps the page from loading anything foreign."""

from __future__ import annotations

import ipaddress
import re
import secrets

from starlette.datastructures import MutableHeaders
from starlette.requests import Request
from starlette.responses import PlainTextResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

_LOCAL_NAMES = ("localhost", "127.0.0.1", "::1")
_HEADERS = {
    "Content-Security-Policy": (
        "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; "
        "media-src 'self'; connect-src 'self'; base-uri 'none'; form-action 'none'; "
        "frame-ancestors 'none'; require-trusted-types-for 'script'"
    ),
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "no-referrer",
    "X-Content-Type-Options": "nosniff",
}


class Guard:
    """Only the page's own code, which holds nothing of the dataset, is served with no token."""

    def __init__(self, app: ASGIApp, token: str, name: str, *, any_address: bool) -> None:
        self._app = app
        self._token = token.encode()
        self._names = {*_LOCAL_NAMES, name.lower()}
        self._any_address = any_address

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).update(_HEADERS)
            await send(message)

        refusal = self._refusal(Request(scope))
        app = PlainTextResponse(refusal, 403) if refusal else self._app
        await app(scope, receive, send_with_headers)

    def _refusal(self, request: Request) -> str | None:
        if not self._is_ours(request.headers.get("host", "")):
            return "The viewer does not answer to this host name."
        token = request.query_params.get("token", "").encode()
        is_code = request.scope["path"].startswith("/static/")
        if not is_code and not secrets.compare_digest(token, self._token):
            return "Open the whole address that `tfr view` printed, with its token."
        return None

    def _is_ours(self, header: str) -> bool:
        """A site can point a name of its own at this machine. Any port will do, for tunnels."""
        name = re.sub(r":\d+\Z", "", header).lower().strip("[]")
        if name in self._names:
            return True
        try:
            ipaddress.ip_address(name)
        except ValueError:
            return False
        return self._any_address
