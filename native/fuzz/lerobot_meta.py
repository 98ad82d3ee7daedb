"""Targets for parsers.py: the files under a LeRobot folder's `meta`."""

import json
import shutil
from collections.abc import Callable, Iterator
from contextlib import suppress
from copy import deepcopy
from functools import partial
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq

import tfrkit

from support import robot_episodes, tfds
from support.records import write_bytes

ODD_VALUES = [
    *(None, True, False, 0, 1, 2, 3, -1, 0.5, 1e-320, 1e300, float("nan"), 2**31, 2**62, 2**64),
    *("", ".", "/", "a.b", "\0", "\ud800", "{}", "0:1", "1:9", "steps", "v2.1", "v3.0", "-1"),
    *("image", "video", "string", "bool", "uint8", "uint16", "float32", "float64", "zlib"),
    *([], {}, [0], [None], [[]], [1] * 70, [1, 1, 1], [2**31] * 3, {"is_depth_map": True}),
]


def read_with(path: Path, data: bytes) -> None:
    original = path.read_bytes()
    write_bytes(path, data)
    try:
        dataset = tfrkit.tfds.open(path.parts[0], "all")
        dataset.features, dataset.class_names, list(dataset[1:2])
    finally:
        write_bytes(path, original)


def slots(node: Any) -> Iterator[tuple[Any, Any]]:
    """Each list or object in a document, with each of its keys."""
    if isinstance(node, dict | list):
        for key in node if isinstance(node, dict) else range(len(node)):
            yield node, key
            yield from slots(node[key])


def edit(document: Any, data: bytes) -> None:
    """Each four bytes choose a value, and remove it, rename it, or put another in its place."""
    for high, low, action, choice in zip(*[iter(data[:24])] * 4, strict=False):
        if not (found := list(slots(document))):
            return
        parent, key = found[(high << 8 | low) % len(found)]
        other, other_key = found[(action >> 3 << 8 | choice) % len(found)]
        value = deepcopy(other[other_key] if action & 4 else ODD_VALUES[choice % len(ODD_VALUES)])
        if action & 3 == 2:
            del parent[key]
        elif action & 3 == 3 and isinstance(parent, dict):
            parent[str(other_key if action & 4 else value)] = parent.pop(key)
        else:
            parent[key] = value


def read_edited(path: Path, data: bytes) -> None:
    """Most changes to a file's bytes would get no further than its syntax."""
    if path.suffix == ".json":
        edit(document := json.loads(path.read_bytes()), data)
        read_with(path, json.dumps(document).encode())
    elif path.suffix == ".jsonl":
        edit(rows := list(map(json.loads, path.read_bytes().splitlines())), data)
        read_with(path, "\n".join(map(json.dumps, rows)).encode())
    else:
        edit(columns := pq.read_table(path).to_pydict(), data)
        sink = pa.BufferOutputStream()
        with suppress(pa.ArrowException, TypeError, ValueError, OverflowError):
            pq.write_table(pa.table(columns), sink)
        read_with(path, sink.getvalue().to_pybytes())


def lerobot_seeds() -> Iterator[tuple[Callable[[bytes], None], bytes]]:
    for version in "v2.1", "v3.0":
        shutil.copytree(robot_episodes.FOLDERS / version, version, dirs_exist_ok=True)
    for path in Path("v3.0").glob("meta/episodes/*/*"):
        names = [name for name in pq.read_schema(path).names if not name.startswith("stats/")]
        pq.write_table(pq.read_table(path, columns=names), path, store_schema=False)
    for name, write in ("robot", tfds.write_robot), ("unusual", robot_episodes.write_unusual):
        if not Path(name, "meta/info.json").exists():
            tfrkit.convert(write(Path(f"{name}-in"), [1, 2]), name, to="lerobot", fps=5)
    for path in sorted([*Path().glob("v*/meta/**/*.*"), *Path().glob("*/meta/tfds.json")]):
        if "stats" not in path.name:
            yield partial(read_with, path), path.read_bytes()
            yield partial(read_edited, path), bytes(range(4))
    yield partial(read_edited, Path("unusual/meta/info.json")), bytes(range(4))
