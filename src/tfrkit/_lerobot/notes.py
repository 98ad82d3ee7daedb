"""What a TFDS folder keeps in its metadata.json for the way back to LeRobot.

The file is the dataset's own, and may hold anything.
"""

from __future__ import annotations

import json
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace
from typing import Any

from tfrkit._tfds_info.declaration import Declaration
from tfrkit._tfds_info.features import MALFORMED
from tfrkit._tfds_info.info import json_text

NOTES = "metadata.json"
# By key, what LeRobot's info.json said of each feature.
FEATURES = "lerobot_features"


def notes_of(declaration: Declaration) -> dict[str, Any]:
    with suppress(*MALFORMED):
        return {**json.loads(declaration.side_files[NOTES])}
    return {}


def with_notes(declaration: Declaration, notes: Mapping[str, Any]) -> Declaration:
    return replace(declaration, side_files={**declaration.side_files, NOTES: json_text(notes)})


def after_renaming(declaration: Declaration, keys: Mapping[str, str]) -> Declaration:
    """`keys` has the new key of each feature. One that moved keeps all but its name in LeRobot."""
    notes = notes_of(declaration)
    with suppress(*MALFORMED):
        entries = {
            keys[old]: entry if keys[old] == old else entry | {"name": None}
            for old, entry in notes[FEATURES].items()
            if old in keys
        }
        return with_notes(declaration, notes | {FEATURES: entries})
    return declaration
