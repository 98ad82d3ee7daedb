"""The page, and what it asks for."""

from __future__ import annotations

import json
import mimetypes
import re
from collections.abc import Callable
from itertools import zip_longest
from pathlib import Path
from typing import TYPE_CHECKING, Any

from starlette.applications import Starlette
from starlette.requests import Request
from starlette.responses import FileResponse, PlainTextResponse, Response
from starlette.routing import Mount, Route
from starlette.staticfiles import StaticFiles

from tfrkit._errors import Error, UsageError
from tfrkit._view.details import branch, details
from tfrkit._view.driving import scene
from tfrkit._view.overview import overview
from tfrkit._view.pages import neighbours, page, page_before
from tfrkit._view.record import OpenedRecord
from tfrkit._view.rendering import rendered
from tfrkit._view.served import ServedDataset
from tfrkit._view.split import Split

if TYPE_CHECKING:
    from tfrkit._view.search import Search

_STATIC = Path(__file__).with_name("static")
# Windows' registry may call scripts plain text, which a browser does not run.
mimetypes.add_type("text/javascript", ".js")
_MOST_RECORDS = 100
_MOST_CLAUSES = 20
_RANGE = re.compile(r"bytes=(\d{0,18})-(\d{0,18})")


def application(served: ServedDataset) -> Starlette:
    def route(path: str, answer: Callable[[ServedDataset, Request], Response]) -> Route:
        return Route(path, lambda request: answer(served, request))

    return Starlette(
        routes=[
            Route("/", lambda _: FileResponse(_STATIC / "index.html")),
            *(route(path, answer) for path, answer in _ANSWERS.items()),
            Mount("/static", StaticFiles(directory=_STATIC)),
        ],
        exception_handlers={Error: _explain},
    )


def _home(served: ServedDataset, _: Request) -> Response:
    is_log = served.reader.decoding.record_type.name == "event"
    return _json({"view": "curves" if is_log else None})


def _overview(served: ServedDataset, request: Request) -> Response:
    served.start_totals()
    with_features = "features" in request.query_params
    return _json(overview(served, _split(served, request), with_features=with_features))


def _curves(served: ServedDataset, _: Request) -> Response:
    served.curves.advance()
    return _json(served.curves.charts())


def _features(served: ServedDataset, request: Request) -> Response:
    from tfrkit._view.filtering import feature_names

    return _json(feature_names(_split(served, request)))


def _matches(served: ServedDataset, request: Request) -> Response:
    from tfrkit._view.filtering import progress

    if (search := _search(served, request)) is None:
        raise UsageError("there is no filter.")
    served.start_totals()
    search.advance()
    return _json(progress(served, search))


def _page(served: ServedDataset, request: Request) -> Response:
    split, search = _split(served, request), _search(served, request)
    whole = min(_number(request, "count") or _MOST_RECORDS, _MOST_RECORDS)
    # While a search goes on, the page asks again for the rest.
    count = max(0, whole - _number(request, "held"))
    if "before" in request.query_params:
        return _json(page_before(split, _number(request, "before"), count, search))
    return _json(page(split, _number(request, "start"), count, search))


def _record(served: ServedDataset, request: Request) -> Response:
    record = _opened(served, request)
    beside = neighbours(record, _split(served, request), _search(served, request))
    return _json(details(record, is_folded="folded" in request.query_params) | beside)


def _neighbours(served: ServedDataset, request: Request) -> Response:
    record = _opened(served, request)
    return _json(neighbours(record, _split(served, request), _search(served, request)))


def _branch(served: ServedDataset, request: Request) -> Response:
    return _json(branch(_opened(served, request), request.query_params.get("key", "")))


def _scene(served: ServedDataset, request: Request) -> Response:
    record = _opened(served, request)
    if record.type_name != "waymo_scenario" or record.error:
        raise UsageError(f"record {record.number:,} has no map.")
    return _json(scene(record.contents.features))


def _value(served: ServedDataset, request: Request) -> Response:
    query, record = request.query_params, _opened(served, request)
    body, media_type, file_name = rendered(record, query.get("key", ""), shown="shown" in query)
    headers = {"Cache-Control": "private, max-age=3600", "Accept-Ranges": "bytes"}
    if file_name:
        headers["Content-Disposition"] = f'attachment; filename="{file_name}"'
    if (span := _span(request.headers.get("Range", ""), len(body))) is None:
        return Response(body, headers=headers, media_type=media_type)
    if not span:
        return Response(status_code=416, headers={"Content-Range": f"bytes */{len(body)}"})
    headers["Content-Range"] = f"bytes {span.start}-{span[-1]}/{len(body)}"
    return Response(body[span.start : span.stop], 206, headers, media_type)


_ANSWERS = {
    "/home": _home,
    "/overview": _overview,
    "/curves": _curves,
    "/features": _features,
    "/matches": _matches,
    "/page": _page,
    "/record": _record,
    "/neighbours": _neighbours,
    "/branch": _branch,
    "/scene": _scene,
    "/value": _value,
}


def _span(header: str, size: int) -> range | None:
    """The bytes that a player seeks to. Any other kind of `Range` gets them all, as HTTP allows."""
    found = _RANGE.fullmatch(header)
    if not found or not any(found.groups()):
        return None
    first, last = found.groups()
    if not first:
        return range(max(0, size - int(last)), size)
    return range(int(first), min(size, int(last or size) + 1))


def _split(served: ServedDataset, request: Request) -> Split:
    return served.split(request.query_params.get("split"))


def _opened(served: ServedDataset, request: Request) -> OpenedRecord:
    return _split(served, request).record(_number(request, "record"))


def _search(served: ServedDataset, request: Request) -> Search | None:
    """Each clause of a filter is a `feature`, a `test` and a `value`."""
    features, tests, values = map(request.query_params.getlist, ("feature", "test", "value"))
    if not features:
        return None
    if len(features) > _MOST_CLAUSES:
        raise UsageError(f"a filter has at most {_MOST_CLAUSES} conditions.")
    from tfrkit._view.clauses import Clause

    rows = zip_longest(features, tests, values, fillvalue="")
    clauses = tuple(Clause(feature, test or "is", value) for feature, test, value in rows)
    return served.search(_split(served, request), clauses)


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
