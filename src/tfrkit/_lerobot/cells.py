"""A feature's values as a column of LeRobot's Parquet files, and back."""

from __future__ import annotations

import io
import json
from collections.abc import Iterable
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from tfrkit._content import png
from tfrkit._errors import import_extra
from tfrkit._parse.ragged import Ragged
from tfrkit.tfds._walking import resolved

_IMAGE = pa.struct({"bytes": pa.binary(), "path": pa.string()})
_TIFF_STARTS = (b"II*\0", b"MM\0*")


def tensor_cells(values: NDArray[Any]) -> pa.Array:
    """Time is first."""
    cells, shape = pa.array(values.ravel()), values.shape[1:]
    if len(shape) < 2:
        return cells if shape in ((), (1,)) else pa.FixedSizeListArray.from_arrays(cells, shape[0])
    for size in reversed(shape):
        cells = pa.ListArray.from_arrays(np.arange(0, len(cells) + 1, size, dtype="i4"), cells)
    return cells


def tensor_values(cells: pa.Array, shape: tuple[int, ...]) -> NDArray[Any]:
    """Raises `ValueError` unless every cell is of that shape, less any dimensions of one."""
    rows = len(cells)
    cells = getattr(cells, "storage", cells)
    sizes = []
    while not cells.null_count and hasattr(cells.type, "value_type") and hasattr(cells, "flatten"):
        sizes.append(set(cells.value_lengths().to_pylist()))
        cells = cells.flatten()
    if cells.null_count:
        raise ValueError("has a null")
    if [size for size in sizes if size != {1}] != [{size} for size in shape if size != 1]:
        raise ValueError(f"holds a value that is not of the shape {list(shape)}")
    values: NDArray[Any] = cells.to_numpy(zero_copy_only=False)
    return values.reshape(rows, *shape)


def image_cells(files: Iterable[bytes]) -> pa.Array:
    return pa.array([{"bytes": data} for data in files], _IMAGE)


def with_image_types(table: pa.Table) -> pa.Table:
    """Hugging Face's `datasets` decodes only the images that the schema's metadata lists."""
    images = {field.name: {"_type": "Image"} for field in table.schema if field.type == _IMAGE}
    metadata = {"huggingface": json.dumps({"info": {"features": images}})}
    return table.replace_schema_metadata(metadata if images else None)


def encode_tiff(pixels: NDArray[np.float32]) -> bytes:
    """LeRobot keeps floats in a TIFF, where TFDS keeps their bytes in a PNG."""
    image, file = import_extra("PIL.Image", "images").fromarray(pixels[..., 0]), io.BytesIO()
    image.save(file, "TIFF", compression="tiff_adobe_deflate")
    return file.getvalue()


def image_value(cell: Any) -> bytes | NDArray[Any]:
    """The file, or the pixels of one that TFDS could not decode."""
    data = cell.get("bytes") if isinstance(cell, dict) else None
    if not isinstance(data, bytes):
        raise ValueError("has a row that holds no image file")
    if not data.startswith(_TIFF_STARTS):
        return data
    pillow = import_extra("PIL.Image", "images")
    try:
        return np.atleast_3d(np.asarray(pillow.open(io.BytesIO(data), formats=["TIFF"])))
    except (OSError, pillow.DecompressionBombError) as error:
        raise ValueError(f"holds a TIFF that does not decode ({error})") from error


def image_dtype(cell: Any) -> str:
    image = image_value(cell)
    if isinstance(image, bytes):
        return "uint16" if png.is_deep(image) else "uint8"
    return "float32" if image.dtype.kind == "f" else "uint8" if image.itemsize == 1 else "uint16"


def json_cell(value: Any) -> str:
    """A byte that is not UTF-8 is a lone surrogate, as in Python's file names."""

    def plain(value: Any) -> Any:
        if isinstance(value, bytes):
            return value.decode(errors="surrogateescape")
        if isinstance(value, Ragged):
            return resolved(value)
        return value.tolist() if hasattr(value, "tolist") else str(value)

    return json.dumps(value, default=plain)


def json_value(cell: str) -> Any:
    def stored(value: Any) -> Any:
        if isinstance(value, list):
            return list(map(stored, value))
        return value.encode(errors="surrogateescape") if isinstance(value, str) else value

    return stored(json.loads(cell))
