"""Listens, and runs the viewer until it is interrupted."""

from __future__ import annotations

import secrets
import socket
from contextlib import suppress
from typing import TYPE_CHECKING

import uvicorn

from tfrkit._errors import StorageError, UsageError
from tfrkit._view.guard import Guard
from tfrkit._view.routes import application
from tfrkit._view.served import ServedDataset

if TYPE_CHECKING:
    from typing_extensions import Self

_EVERY_ADDRESS = ("0.0.0.0", "::")
_SECONDS_TO_FINISH = 2


class Server:
    """It listens as soon as it is made, so `address` can be opened before `run` is called."""

    def __init__(self, served: ServedDataset, host: str, port: int) -> None:
        self._socket = _listen(host, port)
        token, is_open = secrets.token_urlsafe(24), host in _EVERY_ADDRESS
        name = socket.gethostname() if is_open else host
        self._app = Guard(application(served), token, name, any_address=is_open)
        authority = f"[{name}]" if ":" in name else name
        self.address = f"http://{authority}:{self._socket.getsockname()[1]}/?token={token}"

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *details: object) -> None:
        self._socket.close()

    def run(self) -> None:
        config = uvicorn.Config(
            self._app,
            log_level="error",
            lifespan="off",
            ws="none",
            proxy_headers=False,
            server_header=False,
            timeout_graceful_shutdown=_SECONDS_TO_FINISH,
        )
        with suppress(KeyboardInterrupt):  # It is how a viewer ends.
            uvicorn.Server(config).run([self._socket])


def _listen(host: str, port: int) -> socket.socket:
    if not host:
        raise UsageError("--host is empty: give an address, such as 127.0.0.1.")
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        listener = socket.create_server((host, port), family=family)
    except OSError as error:
        said = (error.strerror or "").partition(" (while")[0].rstrip(".")
        cause = said if error.errno and error.errno > 0 else "no such address"
        raise StorageError(f"cannot listen on {host}, port {port}: {cause}.") from error
    # Connections inherit this. Without it, each small answer waits 40 ms for an acknowledgement.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener
