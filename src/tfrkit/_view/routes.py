"""The page, and the four things that it asks for."""

from __future__ import annotations

import json
from collections.abc import Callable
from pathlib import Path
from typing import Any

from starlette.applications import Starlette
from starlette.requests import Request
from starlette.responses import FileResponse, PlainTextResponse, Response
from starlette.routing import Mount, Route
from starlette.staticfiles import StaticFiles

from tfrkit._errors import Error, UsageError
from tfrkit._view.details import details
from tfrkit._view.overview import overview
from tfrkit._view.pages import page
from tfrkit._view.rendering import rendered
from tfrkit._view.search import Filter
from tfrkit._view.served import ServedDataset

_STATIC = Path(__file__).with_name("static")
_MOST_RECORDS = 100


def application(served: ServedDataset) -> Starlette:
    def route(path: str, answer: Callable[[ServedDataset, Request], Response]) -> Route:
        return Route(path, lambda request: answer(served, request))

    return Starlette(
        routes=[
            Route("/", lambda _: FileResponse(_STATIC / "index.html")),
            route("/overview", _overview),
            route("/page", _page),
            route("/record", _record),
            route("/value", _value),
            Mount("/static", StaticFiles(directory=_STATIC)),
        ],
        exception_handlers={Error: _explain},
    )


def _overview(served: ServedDataset, request: Request) -> Response:
    served.start_totals()
    split = served.split(request.query_params.get("split"))
    return _json(overview(served, split, with_features="features" in request.query_params))


def _page(served: ServedDataset, request: Request) -> Response:
    query = request.query_params
    wanted = None
    if "feature" in query:
        wanted = Filter(query["feature"], query.get("test", "is"), query.get("value", ""))
    count = min(_number(request, "count") or _MOST_RECORDS, _MOST_RECORDS)
    return _json(page(served.split(query.get("split")), _number(request, "start"), count, wanted))


def _record(served: ServedDataset, request: Request) -> Response:
    split = served.split(request.query_params.get("split"))
    return _json(details(split.record(_number(request, "record"))))


def _value(served: ServedDataset, request: Request) -> Response:
    query = request.query_params
    record = served.split(query.get("split")).record(_number(request, "record"))
    body, media_type, file_name = rendered(record, query.get("key", ""), shown="shown" in query)
    headers = {"Cache-Control": "private, max-age=3600"}
    if file_name:
        headers["Content-Disposition"] = f'attachment; filename="{file_name}"'
    return Response(body, headers=headers, media_type=media_type)


def _number(request: Request, name: str) -> int:
    text = request.query_params.get(name, "0")
    if not (text.isascii() and text.isdigit() and len(text) < 19):
        raise UsageError(f"{text[:40]!r} is not a record's number.")
    return int(text)


def _json(content: Any) -> Response:
    # As ASCII, since a file's name need not be UTF-8.
    body = json.dumps(content, allow_nan=False)
    return Response(body, headers={"Cache-Control": "no-store"}, media_type="application/json")


def _explain(_: Request, error: Exception) -> Response:
    status = 404 if isinstance(error, UsageError) else 422
    return PlainTextResponse(str(error).encode(errors="backslashreplace"), status)
