"""What the page shows or plays for a record: a reel for each feature that holds media."""

from __future__ import annotations

from typing import Any

from tfrkit._view.boxes import find_boxes, stated_size
from tfrkit._view.media import Media, oversize
from tfrkit._view.record import OpenedRecord

# Where a record has several pictures, its boxes belong to this one.
_MAIN_NAMES = ("image/encoded", "image")


def reels(record: OpenedRecord) -> list[dict[str, Any]]:
    """The main picture comes first, with the boxes. They get a blank one if there is none."""
    groups: dict[tuple[bool, str], list[tuple[str, Media]]] = {}
    for key, media in record.media.items():
        if media.kind != "other":
            groups.setdefault((media.in_steps, media.name), []).append((key, media))
    found: list[dict[str, Any]] = [
        {"name": name, "inSteps": in_steps, "frames": [_frame(*pair) for pair in pairs]}
        for (in_steps, name), pairs in groups.items()
    ]
    found.sort(
        key=lambda reel: (not _is_still(reel), reel["name"] not in _MAIN_NAMES, reel["name"])
    )
    has_picture = bool(found) and _is_still(found[0])
    size = (has_picture and found[0]["frames"][0]["size"]) or stated_size(record)
    boxes = find_boxes(record, size)
    if not has_picture and (boxes.drawn or boxes.notes):
        blank = {"kind": "image", "size": size, "absence": "No image is stored"}
        found.insert(0, {"name": "boxes", "inSteps": False, "frames": [blank]})
    if boxes.drawn or boxes.notes:
        found[0] |= {"boxes": boxes.drawn, "notes": boxes.notes}
    return found


def _is_still(reel: dict[str, Any]) -> bool:
    return not reel["inSteps"] and reel["frames"][0]["kind"] == "image"


def _frame(key: str, media: Media) -> dict[str, Any]:
    return {
        "key": key,
        "kind": media.kind,
        "size": media.size,
        "step": media.path[1] if media.in_steps else None,
        "absence": oversize(media.size),
    }
