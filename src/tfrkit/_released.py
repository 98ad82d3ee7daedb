"""Lets the pickles of earlier releases load, by finding the modules that have moved since."""

from __future__ import annotations

import importlib
from importlib.machinery import ModuleSpec
from types import ModuleType
from typing import Any

_MOVED = {
    "tfrkit._schema.parse": "tfrkit._parse.parser",
    "tfrkit._schema.ragged": "tfrkit._parse.ragged",
    "tfrkit._schema.spec": "tfrkit._parse.spec",
    "tfrkit._schema.spec_entries": "tfrkit._parse.spec_entries",
    "tfrkit.tfds._source": "tfrkit.tfds._released",
}


class MovedModules:
    """A finder and loader for the end of `sys.meta_path`."""

    def find_spec(self, name: str, *details: Any) -> ModuleSpec | None:
        return ModuleSpec(name, self) if name in _MOVED else None  # type: ignore[arg-type]

    def create_module(self, spec: ModuleSpec) -> None:
        return None

    def exec_module(self, module: ModuleType) -> None:
        vars(module).update(vars(importlib.import_module(_MOVED[module.__name__])) | vars(module))
