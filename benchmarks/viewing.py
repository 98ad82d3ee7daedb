"""How soon `tfr view` has its first page, at two sizes 100 times apart, and a filter's matches."""

import http.client
import json
import signal
import subprocess
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple
from urllib.parse import urlencode, urlsplit

from harness import TFR, Bench, print_table, wait_for

_PAGE_RECORDS = 60
# Each filter's features, tests and values, and the same in SQL.
_FILTERS = {
    "common": (
        {"feature": ["payment_method", "amount"], "test": ["is", "above"], "value": ["Cash", "20"]},
        "payment_method = 'Cash' AND amount > 20",
    ),
    "rare": (
        {"feature": ["order_id"], "test": ["contains"], "value": ["abcd"]},
        "contains(order_id, 'abcd')",
    ),
}


class Visit(NamedTuple):
    """Seconds from the start of the command, and the server's peak memory."""

    page: float
    count: float
    statistics: float
    peak_mb: float


def run(bench: Bench) -> None:
    head = ["Workload", "MB", "First page s", "Count s", "Statistics s", "Peak MB", "Page ratio"]
    print_table("`tfr view`", head, rows(bench))
    head = ["Filter", "MB", "Matches", "First matches s", "Total s", "`tfr sql` s", "Ratio"]
    print_table("Filters in `tfr view`, on `tabular`", head, filter_rows(bench))


def rows(bench: Bench) -> Iterator[list[str]]:
    for name in ("images", "tabular"):
        small = tenth(bench.workload(name), bench.folder / "tenth.tfrecord")
        pages = []
        for path in (small, bench.workload(name, 10)):
            whole = visit(path, to_the_end=True)
            others = (visit(path, to_the_end=False).page for _ in range(bench.repeats - 1))
            pages.append(min([whole.page, *others]))
            times = (f"{seconds:.2f}" for seconds in (pages[-1], whole.count, whole.statistics))
            size, ratio = path.stat().st_size / 1e6, pages[-1] / pages[0]
            yield [name, f"{size:,.0f}", *times, f"{whole.peak_mb:.0f}", f"{ratio:.2f}×"]
        small.unlink()


def filter_rows(bench: Bench) -> Iterator[list[str]]:
    path = bench.workload("tabular", 10)
    for name, (clauses, condition) in _FILTERS.items():
        query = f"SELECT count(*) AS n FROM records WHERE {condition}"
        first, total, found = min(search(path, clauses) for _ in range(bench.repeats))
        assert found == json.loads(subprocess.check_output([TFR, "sql", query, path]))["n"]
        peer = bench.tfr("sql", query, path).wall
        times = (f"{seconds:.2f}" for seconds in (first, total, peer))
        size = f"{path.stat().st_size / 1e6:,.0f}"
        yield [name, size, f"{found:,}", *times, f"{total / peer:.2f}×"]


def search(path: Path, clauses: dict[str, list[str]]) -> tuple[float, float, int]:
    """Seconds to the first matches and to the total, and the total.

    The filter is set as soon as the page is there, so the count runs beside the search.
    """
    with viewer(path) as (_, address):
        for route in ("/page", "/overview", "/features"):
            get(address, route, count=_PAGE_RECORDS)
        start = time.perf_counter()
        page: dict[str, Any] = {"records": [], "searching": True}
        while page["searching"] and not page["records"]:
            page = json.loads(get(address, "/page", count=_PAGE_RECORDS, **clauses))
        first = time.perf_counter() - start
        while not (progress := json.loads(get(address, "/matches", **clauses)))["finished"]:
            pass
        return first, time.perf_counter() - start, progress["found"]


@contextmanager
def viewer(path: Path) -> Iterator[tuple[subprocess.Popen[bytes], str]]:
    process = subprocess.Popen(
        [TFR, "view", "--no-browser", path], stdout=subprocess.PIPE, stderr=subprocess.DEVNULL
    )
    try:
        assert process.stdout
        yield process, process.stdout.readline().decode().strip()
    finally:
        process.send_signal(signal.SIGTERM)


def tenth(path: Path, out: Path) -> Path:
    count = int(subprocess.check_output([TFR, "count", path])) // 10
    command = [TFR, "convert", path, "-n", str(count), "-o", out, "--force"]
    subprocess.run(command, check=True, capture_output=True)
    return out


def visit(path: Path, *, to_the_end: bool) -> Visit:
    """Asks for what the page asks for, in the same order. No browser is timed."""
    start = time.perf_counter()
    with viewer(path) as (process, address):
        for card in json.loads(get(address, "/page", count=_PAGE_RECORDS))["records"]:
            if card["cover"] and (key := card["cover"]["frames"][0].get("key")):
                get(address, "/value", record=card["number"], key=key, shown=1)
        page = count = time.perf_counter() - start
        while to_the_end and not (overview := json.loads(get(address, "/overview")))["finished"]:
            time.sleep(0.05)
            count = count if overview["counted"] else time.perf_counter() - start
        statistics = time.perf_counter() - start
    return Visit(page, count, statistics, wait_for(process)[1])


def get(address: str, route: str, **query: Any) -> bytes:
    parts = urlsplit(address)
    connection = http.client.HTTPConnection(parts.netloc)
    connection.request("GET", f"{route}?{parts.query}&{urlencode(query, doseq=True)}")
    return connection.getresponse().read()
