"""What the page shows or plays for a record: a reel for each feature, camera or channel."""

from __future__ import annotations

from collections import Counter
from typing import Any

from tfrkit._view.boxes import Boxes, find_boxes, stated_size
from tfrkit._view.driving import camera_boxes
from tfrkit._view.media import Media, oversize
from tfrkit._view.record import OpenedRecord

Reel = dict[str, Any]

# Where a record has several pictures, its boxes belong to this one.
_MAIN_NAMES = ("image/encoded", "image")


def reels(record: OpenedRecord) -> list[Reel]:
    """The main picture comes first, with the boxes. They get a blank one if there is none."""
    groups = sorted(_groups(record).items(), key=lambda group: _precedence(group[1][0][1]))
    found: list[Reel] = []
    for (in_steps, name), pairs in groups:
        found.append({"name": name, "inSteps": in_steps, "frames": [_frame(*p) for p in pairs]})
        if (first := pairs[0][1]).camera:
            found[-1] |= _drawn(camera_boxes(record.contents.features, first.camera, first.size))
    has_picture = bool(groups) and _is_still(groups[0][1][0][1])
    size = (has_picture and found[0]["frames"][0]["size"]) or stated_size(record)
    if boxes := _drawn(find_boxes(record, size)):
        if not has_picture:
            found.insert(0, _alone("boxes", kind="image", size=size, absence="No image is stored"))
        found[0] |= boxes
    if record.type_name == "waymo_scenario" and not record.error:
        found.insert(0, _alone("map and tracks", kind="scene"))
    return found


def _groups(record: OpenedRecord) -> dict[tuple[bool, str], list[tuple[str, Media]]]:
    """Where a step has several pictures in one feature, each is a camera of its own."""
    groups: dict[tuple[bool, str], list[tuple[str, Media]]] = {}
    seen: Counter[tuple[str, int]] = Counter()
    for key, media in record.media.items():
        if media.kind == "other":
            continue
        name = media.camera or media.name
        if media.channel is not None:
            name += f", channel {media.channel}"
        if media.in_steps:
            seen[name, media.path[1]] += 1
            name += f" ({count})" if (count := seen[name, media.path[1]]) > 1 else ""
        groups.setdefault((media.in_steps, name), []).append((key, media))
    return groups


def _precedence(media: Media) -> tuple[Any, ...]:
    return not _is_still(media), not media.camera, media.name not in _MAIN_NAMES, media.name


def _is_still(media: Media) -> bool:
    return not media.in_steps and media.kind == "image"


def _drawn(boxes: Boxes) -> Reel:
    return {"boxes": boxes.drawn, "notes": boxes.notes} if boxes.drawn or boxes.notes else {}


def _alone(name: str, **frame: Any) -> Reel:
    return {"name": name, "inSteps": False, "frames": [frame]}


def _frame(key: str, media: Media) -> dict[str, Any]:
    return {
        "key": key,
        "kind": media.kind,
        "format": media.format and media.format.format,
        "size": media.size,
        "step": media.path[1] if media.in_steps else None,
        "absence": oversize(media.size),
    }
