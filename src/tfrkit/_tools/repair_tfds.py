"""Makes the repaired copy of a TFDS folder a TFDS folder too."""

from __future__ import annotations

from collections.abc import Sequence

from tfrkit._errors import UsageError
from tfrkit._framing.frame import FRAMING_BYTES
from tfrkit._framing.sink import RecordSink
from tfrkit._storage.base import File
from tfrkit._storage.inputs import Inputs
from tfrkit._storage.outputs import OutputFolder
from tfrkit._tfds_info.info import INFO_NAME, DatasetInfo


def check_whole_splits(inputs: Inputs) -> None:
    """Only then do the metadata's shard names still hold."""
    if inputs.tfds is None:
        if any(shard.split is not None for shard in inputs.shards):
            raise UsageError("a TFDS folder must be repaired on its own, with no other input.")
        return
    listed = sum(len(inputs.tfds.info.splits[name].shard_names) for name in inputs.tfds.splits)
    is_cut = any(shard.start or shard.stop is not None for shard in inputs.shards)
    if is_cut or len(inputs.shards) != listed:
        raise UsageError("repair copies whole splits of a TFDS folder, so it takes no slice.")


def copy_metadata(inputs: Inputs, written: Sequence[RecordSink], folder: OutputFolder) -> None:
    """Copies the files that lie beside the shards, given the copy of each shard."""
    if inputs.tfds is None:
        return
    splits: dict[str | None, list[RecordSink]] = {name: [] for name in inputs.tfds.splits}
    for shard, file in zip(inputs.shards, written, strict=True):
        splits[shard.split].append(file)
    info = _recounted(inputs.tfds.info, splits)
    shard_names = {name for split in inputs.tfds.info.splits.values() for name in split.shard_names}
    for name, entry in sorted(inputs.tfds.store.list(inputs.tfds.path).items()):
        describes_old_bytes = name.startswith(".") or name.endswith(".idx")
        if isinstance(entry, File) and name not in shard_names and not describes_old_bytes:
            blocks = [info.text] if name == INFO_NAME else entry.blocks()
            with folder.open(name) as sink:
                sink.writelines(blocks)


def _recounted(info: DatasetInfo, splits: dict[str | None, list[RecordSink]]) -> DatasetInfo:
    info = info.without(*(name for name in info.splits if name not in splits))
    for name in info.splits:
        payload_bytes = sum(file.nbytes - FRAMING_BYTES * file.records for file in splits[name])
        info = info.with_split(name, [file.records for file in splits[name]], payload_bytes)
    return info
