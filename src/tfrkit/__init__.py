"""Read, check, mend, convert and write TFRecord files without TensorFlow."""

import importlib as _importlib
import sys as _sys
import typing as _typing

from tfrkit._released import MovedModules as _MovedModules

if _typing.TYPE_CHECKING:
    import tfrkit.spark as spark  # noqa: F401
    import tfrkit.tfds as tfds  # noqa: F401
    import tfrkit.torch as torch  # noqa: F401
    from tfrkit._dataset.dataset import open
    from tfrkit._errors import DamageWarning, Error, Fault, LossWarning
    from tfrkit._parse.ragged import Ragged
    from tfrkit._parse.spec import (
        FixedLenFeature,
        FixedLenSequenceFeature,
        ImageFeature,
        RaggedFeature,
        RawFeature,
        TensorFeature,
        VarLenFeature,
    )
    from tfrkit._records.tensor_codec import parse_tensor, serialize_tensor
    from tfrkit._tools.convert import convert
    from tfrkit._tools.diff import diff
    from tfrkit._tools.extract import extract
    from tfrkit._tools.repair import repair
    from tfrkit._tools.reshard import reshard
    from tfrkit._tools.verify import verify
    from tfrkit._writer import Writer

__all__ = [
    "DamageWarning",
    "Error",
    "Fault",
    "FixedLenFeature",
    "FixedLenSequenceFeature",
    "ImageFeature",
    "LossWarning",
    "Ragged",
    "RaggedFeature",
    "RawFeature",
    "TensorFeature",
    "VarLenFeature",
    "Writer",
    "convert",
    "diff",
    "extract",
    "open",
    "parse_tensor",
    "repair",
    "reshard",
    "serialize_tensor",
    "verify",
]

# Each is imported on first use, so that `tfr` starts without NumPy, pyarrow or protobuf.
_HOMES = {
    "DamageWarning": "_errors",
    "Error": "_errors",
    "Fault": "_errors",
    "FixedLenFeature": "_parse.spec",
    "FixedLenSequenceFeature": "_parse.spec",
    "ImageFeature": "_parse.spec",
    "LossWarning": "_errors",
    "Ragged": "_parse.ragged",
    "RaggedFeature": "_parse.spec",
    "RawFeature": "_parse.spec",
    "TensorFeature": "_parse.spec",
    "VarLenFeature": "_parse.spec",
    "Writer": "_writer",
    "convert": "_tools.convert",
    "diff": "_tools.diff",
    "extract": "_tools.extract",
    "open": "_dataset.dataset",
    "parse_tensor": "_records.tensor_codec",
    "repair": "_tools.repair",
    "reshard": "_tools.reshard",
    "serialize_tensor": "_records.tensor_codec",
    "verify": "_tools.verify",
}
_SUBMODULES = ("spark", "tfds", "torch")
_sys.meta_path.append(_MovedModules())


def __getattr__(name: str) -> object:
    if name in _SUBMODULES:
        return _importlib.import_module(f"{__name__}.{name}")
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    value = globals()[name] = getattr(_importlib.import_module(f"{__name__}.{_HOMES[name]}"), name)
    return value


def __dir__() -> list[str]:
    return [*__all__, *_SUBMODULES]
