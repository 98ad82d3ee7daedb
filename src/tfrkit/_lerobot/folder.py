"""Recognises a LeRobot folder. Every folder with a `meta` in it is asked, so this is light."""

from __future__ import annotations

from typing import TYPE_CHECKING

from tfrkit._lerobot.layout import INFO
from tfrkit._storage.base import Store

if TYPE_CHECKING:
    from tfrkit._storage.made import MadeFolder


def open_folder(store: Store, path: str) -> MadeFolder | None:
    (file,) = store.files_named(path, [INFO])
    if file is None or b'"codebase_version"' not in (text := file.read()):
        return None
    from tfrkit._lerobot.reading import episodes_of

    return episodes_of(store, path, file, text)
