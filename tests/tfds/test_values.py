import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

from tfrkit._tfds_info.leaf import Leaf, Level
from tfrkit.tfds._values import MisfitError, Unpacker, unpack

SIZES = st.sampled_from([None, 0, 1, 2])
LEAVES = st.builds(
    Leaf,
    path=st.just(("a",)),
    levels=st.lists(st.builds(Level, st.just(()), SIZES, st.just("")), max_size=2).map(tuple),
    dtype=st.sampled_from(["bool", "int8", "int64", "uint64", "float16", "float32", "string"]),
    shape=st.lists(SIZES, max_size=2).map(tuple),
    encoding=st.sampled_from(["none", "none", "zlib"]),
    optional=st.booleans(),
)
NUMBERS = st.lists(st.sampled_from([0, 1, 1, -1, 200]), max_size=4)
STORED = st.one_of(
    st.none(),
    NUMBERS.map(lambda values: np.array(values, np.int64)),
    NUMBERS.map(lambda values: np.array(values, np.float32)),
    st.lists(st.binary(max_size=1), max_size=4),
)


def outcome(work, *arguments):
    try:
        values = work(*arguments)
    except MisfitError as misfit:
        return str(misfit)
    return values.flat.dtype, values.flat.shape, values.flat.tolist(), len(values.splits)


@settings(max_examples=500)
@given(LEAVES, STORED)
def test_shortcut_gives_what_the_general_path_gives(leaf, stored):
    assert outcome(Unpacker(leaf), {"a": stored}) == outcome(unpack, leaf, {"a": stored})
