"""`extract --video`: a sequence of images as one MP4."""

from __future__ import annotations

from collections.abc import Iterable, Iterator

from tfrkit._content.blobs import identify
from tfrkit._content.description import Content
from tfrkit._content.frame_videos import playable_video
from tfrkit._content.images import BadImage
from tfrkit._content.video import frame_rate
from tfrkit._tables.losses import Losses
from tfrkit._tfds_info.info import parse_json
from tfrkit._threads import ordered_map
from tfrkit._tools.contents import FoundBlob, Path, name_of
from tfrkit._tools.extract_metadata import Describer
from tfrkit.tfds._declared import Declared

_DEFAULT_FPS = 10
_TFDS_METADATA = "metadata.json"


class Videos:
    def __init__(self, describer: Describer, tfds: Declared | None, losses: Losses) -> None:
        self._describer, self._losses = describer, losses
        text = tfds.folder.read(_TFDS_METADATA) if tfds else None
        metadata = parse_json(text, _TFDS_METADATA) if text else None
        fps = metadata.get("fps") if isinstance(metadata, dict) else None
        self._rate = frame_rate(fps if isinstance(fps, int | float) else _DEFAULT_FPS)

    def joined(self, blobs: Iterable[FoundBlob]) -> Iterator[FoundBlob]:
        """One record's blobs, with a video in place of each sequence that can be one."""
        sequences: dict[tuple[bool, Path], list[FoundBlob]] = {}
        for blob in blobs:
            is_image = blob.content.format and blob.content.format.kind == "image"
            if is_image and blob.inner is None and self._describer.position(blob):
                name, _, *inner = blob.path
                sequences.setdefault((blob.in_steps, (name, *inner)), []).append(blob)
            else:
                yield blob
        videos = ordered_map(self._video, sequences.values())
        for ((_, path), frames), video in zip(sequences.items(), videos, strict=True):
            if isinstance(video, BadImage):
                self._losses.tell(name_of(path), "frames", f"it stays as files, since it {video}")
                yield from frames
            else:
                self._losses.tell(name_of(path), "video", "video changes its pixels a little")
                yield FoundBlob(path[:1], False, video)

    def _video(self, frames: list[FoundBlob]) -> Content | BadImage:
        try:
            data = playable_video([frame.content.data for frame in frames], self._rate)
        except BadImage as bad:
            return bad
        return Content(data, identify(data))
