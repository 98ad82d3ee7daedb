"""A page of records, each in brief, and the way from one record to the next."""

from __future__ import annotations

import itertools
from collections import deque
from collections.abc import Iterable, Iterator
from contextlib import closing
from typing import TYPE_CHECKING, Any

from tfrkit._native import Chunk
from tfrkit._view.record import OpenedRecord
from tfrkit._view.reels import reels
from tfrkit._view.split import Split
from tfrkit._view.texts import brief

if TYPE_CHECKING:
    from tfrkit._view.search import Search

PAGE_RECORDS = 60
_PAGE_BYTES = 24 << 20
Card = dict[str, Any]


def page(split: Split, start: int, count: int, search: Search | None) -> dict[str, Any]:
    """`next` is the record after the page, or while it is still `searching` where to ask again."""
    numbers: Iterable[int] = itertools.count(start)
    if search:
        search.advance(lambda: len(search.matches) > search.rank(start) + count)
        # In this order, since another request may take the search further meanwhile.
        is_open, searched = not search.is_finished, search.searched
        first = search.rank(start)
        numbers = search.matches[first : min(first + count + 1, search.rank(searched))]
    with closing(split.singles(numbers)) as singles:
        cards, following = _cards(split, singles, count, search)
    if search and is_open and following is None:
        return _page(cards, start, max(start, searched), search) | {
            "searching": True,
            "full": False,
        }
    return _page(cards, start, following, search)


def page_before(split: Split, end: int, count: int, search: Search | None) -> dict[str, Any]:
    """Filled from its end, since how many records a page holds depends on their sizes."""
    numbers: Iterable[int] = range(max(0, end - count), end)
    if search:
        if not _is_past(end, search):
            return _page([], 0, None, search) | {"searching": True}
        numbers = search.matches[max(0, search.rank(end) - count) : search.rank(end)]
    last: deque[tuple[int, Chunk]] = deque()
    for number, single in split.singles(numbers):
        last.append((number, single.compact()))
        while sum(each.nbytes for _, each in last) - last[0][1].nbytes > _PAGE_BYTES:
            last.popleft()
    cards = _cards(split, reversed(last), count, search)[0][::-1]
    start = cards[0]["number"] if cards else 0
    return _page(cards, start, _following(split, end, search), search)


def neighbours(record: OpenedRecord, split: Split, search: Search | None) -> dict[str, Any]:
    """The start of a page that has a record, and those on either side, unless still `searching`."""
    number = record.number
    is_known = not search or _is_past(number + 1, search)
    is_reached = not search or is_known or search.searched >= number
    is_even = not search and record.weight * PAGE_RECORDS < _PAGE_BYTES
    return {
        "previous": _preceding(number, search) if is_reached else None,
        "next": _following(split, number + 1, search) if is_known else None,
        "searching": not is_known,
        "pageStart": number - number % PAGE_RECORDS if is_even else number,
    }


def _page(
    cards: list[Card], start: int, following: int | None, search: Search | None
) -> dict[str, Any]:
    return {
        "records": cards,
        "previous": _preceding(start, search),
        "next": following,
        "full": following is not None,
        "searching": False,
        "rank": search.rank(start) if search else start,
    }


def _is_past(start: int, search: Search) -> bool:
    """Takes the search on for a moment. True once it has a match from `start` on, or has ended."""

    def has_match() -> bool:
        return len(search.matches) > search.rank(start)

    search.advance(has_match)
    return search.is_finished or has_match()


def _preceding(number: int, search: Search | None) -> int | None:
    if search:
        return search.matches[rank - 1] if (rank := search.rank(number)) else None
    return number - 1 if number else None


def _following(split: Split, start: int, search: Search | None) -> int | None:
    if search:
        rank = search.rank(start)
        return search.matches[rank] if rank < len(search.matches) else None
    return start if start < sum(split.totals.counts) or list(split.singles([start])) else None


def _cards(
    split: Split, singles: Iterator[tuple[int, Chunk]], count: int, search: Search | None
) -> tuple[list[Card], int | None]:
    """As many as fit on a page, and the number of the first record that does not."""
    clauses = search.clauses if search else ()
    sought = {each.feature: each.value for each in clauses if each.test == "contains"}
    cards: list[Card] = []
    size = 0
    for number, single in singles:
        if len(cards) >= count or size > _PAGE_BYTES:
            return cards, number
        record = split.opened(number, single)
        cards.append(_card(record, sought))
        size += record.weight
    return cards, None


def _card(record: OpenedRecord, sought: dict[str, str]) -> Card:
    cover = next(iter(reels(record)), None)
    return {
        "number": record.number,
        "error": record.error,
        "cells": [
            {"name": name} | brief(record, name, found, sought.get(name, ""))
            for name, found in sorted(record.by_name.items())
        ],
        "cover": cover and cover | {"frames": cover["frames"][:1]},
        "steps": max(map(len, record.contents.steps.values()), default=0),
    }
