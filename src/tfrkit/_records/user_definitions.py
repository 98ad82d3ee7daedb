"""Definitions that a user brings: a .proto file, a descriptor set, or a generated class."""

from __future__ import annotations

import os
import subprocess
import sys
import tempfile
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

from google.protobuf.descriptor_pb2 import DescriptorProto, FileDescriptorProto, FileDescriptorSet
from google.protobuf.message import DecodeError, Message

from tfrkit._errors import StorageError, UsageError, import_extra
from tfrkit._records.definitions import Definitions

_NAMES_LISTED = 20
# Not `-m`, which would import from the folder of the user's file.
_RUN_PROTOC = (
    "import sys; sys.path[:] = filter(None, sys.path); "
    "import runpy; runpy.run_module('grpc_tools.protoc', run_name='__main__')"
)


def from_class(message_class: object) -> tuple[Definitions, str]:
    """The definitions behind a generated class, and its full name."""
    if not (isinstance(message_class, type) and issubclass(message_class, Message)):
        raise UsageError(
            f"record must be a type's name or a generated message class, not {message_class!r}"
        )
    files = {}
    pending = [message_class.DESCRIPTOR.file]
    while pending:
        file = pending.pop()
        if file.name not in files:
            files[file.name] = FileDescriptorProto.FromString(file.serialized_pb)
            pending.extend(file.dependencies)
    return Definitions(files.values()), message_class.DESCRIPTOR.full_name


def from_file(proto: str | os.PathLike[str], name: str) -> tuple[Definitions, str]:
    """The definitions in a file, and the full name of the message that `name` means.

    That is `name` itself, the one name that ends in it or, for "auto", the file's only message.
    """
    path = Path(proto)
    try:
        files = _descriptor_set(path.read_bytes()) or _compile(path)
    except OSError as error:
        raise StorageError(f"{path}: {error.strerror}") from error
    try:
        definitions = Definitions(files)
    except KeyError as error:
        raise UsageError(f"{path} lacks {error}: build it with protoc --include_imports") from None
    except TypeError as error:
        raise UsageError(f"{path} is not a valid descriptor set: {error}") from None
    # protoc puts a file after those it imports, so its own messages are listed first here.
    names = [_top_level_names(file) for file in reversed(files)]
    if name == "auto" and len(names[0]) == 1:
        return definitions, names[0][0]
    every = [each for file in files for each in _names(file.package, file.message_type)]
    fitting = [each for each in every if each.endswith(f".{name}")]
    if fitting and name not in every:
        if fitting[1:]:
            raise UsageError(f"{path} has more than one {name!r}: {_abridged(fitting)}")
        return definitions, fitting[0]
    try:
        return definitions, definitions.message_class(name.removeprefix(".")).DESCRIPTOR.full_name
    except KeyError:
        problem = "needs a message's name (-r)" if name == "auto" else f"has no {name!r}"
        choices = _abridged([name for group in names for name in group])
        raise UsageError(f"{path} {problem}. Its messages are: {choices}") from None


def _names(scope: str, messages: Iterable[DescriptorProto]) -> Iterator[str]:
    for message in messages:
        yield (name := f"{scope}.{message.name}".removeprefix("."))
        yield from _names(name, message.nested_type)


def _top_level_names(file: FileDescriptorProto) -> list[str]:
    return [f"{file.package}.{message.name}".removeprefix(".") for message in file.message_type]


def _abridged(names: list[str]) -> str:
    return ", ".join(names[:_NAMES_LISTED]) + (", ..." if names[_NAMES_LISTED:] else "") or "none"


def _descriptor_set(data: bytes) -> Sequence[FileDescriptorProto]:
    """The files of a descriptor set, or none if the bytes are something else."""
    try:
        files = FileDescriptorSet.FromString(data).file
    except DecodeError:
        return []
    return files if all(file.name for file in files) else []


def _compile(path: Path) -> Sequence[FileDescriptorProto]:
    """Runs protoc. Imports are sought beside the file, above it, then in the working folder."""
    import_extra("grpc_tools", "proto")
    folder = path.absolute().parent.resolve()
    # Relative, because protoc gives `:` and `=` in a search path meanings of their own.
    roots = [
        os.path.relpath(root, folder) if root.drive == folder.drive else root
        for root in (folder, *folder.parents, Path.cwd())
    ]
    with tempfile.TemporaryDirectory() as scratch:
        output = Path(scratch, "compiled")
        protoc = [sys.executable, "-c", _RUN_PROTOC, "--include_imports"]
        protoc += [f"--descriptor_set_out={output}", *(f"-I{root}" for root in roots)]
        done = subprocess.run(
            [*protoc, f"./{path.name}"], cwd=folder, capture_output=True, errors="replace"
        )
        if done.returncode:
            complaints = "\n".join(done.stderr.splitlines()[:10])
            raise UsageError(f"{path} is not a descriptor set, and does not compile:\n{complaints}")
        return _descriptor_set(output.read_bytes())
