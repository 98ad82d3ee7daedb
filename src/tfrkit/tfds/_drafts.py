"""Items whose images are yet to be decoded, and how they are finished: alone, or into a batch."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from typing import Any, TypeAlias

import numpy as np

from tfrkit._errors import DataError, UsageError
from tfrkit._parse.ragged import splits_of
from tfrkit._tfds_info.leaf import Path
from tfrkit.tfds._encoded import Decoded, Encoded
from tfrkit.tfds._episode import Feature, Item, Unshaped, nested
from tfrkit.tfds._values import Values, shape_text

# It shares no array with anything else.
Draft: TypeAlias = dict[Path, Feature]


def work_of(draft: Draft) -> int:
    return sum(each.values.flat.size for each in draft.values() if isinstance(each, Encoded)) or 1


def in_jobs(drafts: Iterable[Draft], elements: int) -> Iterator[list[Draft]]:
    """Runs with about this many elements to decode. An error follows the run before it."""
    job: list[Draft] = []
    held = 0
    try:
        for draft in drafts:
            job.append(draft)
            held += work_of(draft)
            if held >= elements:
                yield job
                job, held = [], 0
    except Exception:
        yield job
        raise
    yield job


def finished(drafts: Sequence[Draft], *, overlap: bool = False) -> Iterable[Item | DataError]:
    """Decodes now. Items that `overlap` in their frames get their copies only when iterated."""
    known: Decoded = {}
    for draft in drafts if overlap else ():
        for feature in draft.values():
            if isinstance(feature, Encoded):
                with suppress(DataError):  # It is met again in its turn.
                    feature.decode_ahead(known)
    items = (_item_or_error(draft, known) for draft in drafts)
    return items if overlap else list(items)


def item_of(draft: Draft, known: Decoded) -> Item:
    return nested((path, _decoded(feature, known).plain()) for path, feature in draft.items())


def batch_of(drafts: Sequence[Draft]) -> Item:
    """Each feature with one more dimension, first. Images are decoded into their place."""
    known: Decoded = {}
    for draft in drafts:
        if odd := draft.keys() ^ drafts[0].keys():
            raise _unlike(min(odd), "is in some items and not in others")
    return nested(
        (path, _stacked(path, [draft[path] for draft in drafts], known)) for path in drafts[0]
    )


def _item_or_error(draft: Draft, known: Decoded) -> Item | DataError:
    try:
        return item_of(draft, known)
    except DataError as error:
        return error


def _decoded(feature: Feature, known: Decoded) -> Values | Unshaped:
    return feature.decoded(known) if isinstance(feature, Encoded) else feature


def _stacked(path: Path, features: list[Any], known: Decoded) -> Any:
    out = features[0].room(len(features)) if isinstance(features[0], Encoded) else None
    if out is not None and all(
        isinstance(each, Encoded) and each.fits(out[0]) for each in features
    ):
        for feature, target in zip(features, out, strict=True):
            feature.decode_into(target, known)
        return out
    rows: list[Any] = [_decoded(feature, known) for feature in features]
    if any(isinstance(row, Unshaped) for row in rows):
        plain = [row.plain() for row in rows]
        return {} if isinstance(plain[0], dict) else plain
    shapes = {(row.flat.shape[bool(row.splits) :], len(row.splits), row.flat.dtype) for row in rows}
    if len(shapes) > 1:
        found = sorted(f"{dtype} {shape_text(shape)}" for shape, _, dtype in shapes)
        raise _unlike(path, f"is {found[0]} in one item and {found[1]} in another")
    if not rows[0].splits:
        return np.stack([row.flat for row in rows])
    levels = zip(*(row.splits for row in rows), strict=True)
    lengths = [
        list(map(len, rows)),
        *(np.concatenate(list(map(np.diff, level))) for level in levels),
    ]
    return Values(
        np.concatenate([row.flat for row in rows]), tuple(map(splits_of, map(np.asarray, lengths)))
    ).plain()


def _unlike(path: Path, cause: str) -> UsageError:
    return UsageError(
        f"{'/'.join(path)!r} {cause}, so they cannot be one batch. Use image_size and map to give"
        " them one form, or leave batch_size to a DataLoader that has a collate_fn."
    )
