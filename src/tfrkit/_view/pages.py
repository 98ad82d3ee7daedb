"""A page of records, each in brief."""

from __future__ import annotations

import time
from contextlib import closing
from typing import Any

from tfrkit._view.record import OpenedRecord
from tfrkit._view.reels import reels
from tfrkit._view.search import Filter, Search
from tfrkit._view.split import Split
from tfrkit._view.texts import brief

_PAGE_BYTES = 24 << 20
_SEARCH_SECONDS = 0.5


def page(split: Split, start: int, count: int, wanted: Filter | None) -> dict[str, Any]:
    """`next` is where to go on, or null at the end. A long search returns before it is `full`."""
    search = Search(split, wanted) if wanted else None
    cards: list[dict[str, Any]] = []
    began, deadline, size = time.monotonic(), None, 0
    with closing(split.chunks_from(start)) as chunks:
        for chunk in chunks:
            now = time.monotonic()
            # A compressed file is read from its start each time, so search at least as long.
            deadline = deadline or now + max(_SEARCH_SECONDS, now - began)
            if search and now > deadline:
                return {"records": cards, "next": start, "full": False}
            for index in search.matches(chunk) if search else range(len(chunk)):
                if len(cards) >= count or size > _PAGE_BYTES:
                    return {"records": cards, "next": start + index, "full": True}
                record = split.opened(start + index, chunk[index : index + 1])
                cards.append(_card(record))
                size += record.weight
            start += len(chunk)
    return {"records": cards, "next": None, "full": False}


def _card(record: OpenedRecord) -> dict[str, Any]:
    values = sorted(record.contents.by_name().items())
    cover = next(iter(reels(record)), None)
    return {
        "number": record.number,
        "error": record.error,
        "cells": [{"name": name} | brief(record, name, found) for name, found in values],
        "cover": cover and cover | {"frames": cover["frames"][:1]},
        "steps": max(map(len, record.contents.steps.values()), default=0),
    }
