import itertools

import pytest

from tfrkit._tfds_info.info import DatasetInfo, SplitInfo
from tfrkit._tfds_info.splits import resolve_split

from support import needs

tfds = needs.module("tensorflow_datasets")
tfds.core.utils.gcs_utils._is_gcs_disabled = True

ENDS = [
    ["", "0", "3", "-2", "-0", "10"],
    ["", "0%", "1%", "5%", "12.5%", "15%", "25%", "35%", "-1%", "-15%", "-25%", "-100%", "100%"],
    ["", "0shard", "1shard", "-1shard", "3shard", "4shard", "99shard"],
    ["", ".5%", "-.5%", "50.%", "1_0.5%"],
]
# TFDS takes `:0shard` for no end at all. We take it for nothing, like `:0`.
SLICES = [
    f"{a}:{b}"
    for ends in ENDS
    for a, b in itertools.product(ends, ends)
    if (a or b) and b != "0shard"
]


@pytest.mark.parametrize("lengths", [[3, 4, 3], [50, 1, 99], [333, 333, 384]])
def test_slices_take_the_same_records_as_tfds(lengths):
    template = tfds.core.ShardedFileTemplate("/d", dataset_name="d", filetype_suffix="tfrecord")
    split = tfds.core.SplitInfo("train", lengths, 0, template.replace(split="train"))
    theirs = tfds.core.SplitDict([split])
    ours = SplitInfo("train", tuple(split.filenames), tuple(lengths))
    info = DatasetInfo("d", "1.0.0", "tfrecord", {"train": ours})
    for expression in [
        f"train[{text}]" for text in [*SLICES, "1shard", "-1shard", "-9shard:", "20:50%"]
    ]:
        instruction = tfds.core.ReadInstruction.from_spec(expression)
        (ends,) = instruction.to_absolute(theirs)
        # Ends reversed within one shard make TFDS take a negative count. We take nothing.
        is_reversed = ends.to is not None and (ends.from_ or 0) > ends.to
        parts = [] if is_reversed else theirs[expression].file_instructions
        expected = [(part.basename(), part.skip, part.take) for part in parts]
        found = [
            (window.shard_name, window.start, (window.stop or window.length) - window.start)
            for window in resolve_split(info, expression)[1]
        ]
        assert found == expected, expression
