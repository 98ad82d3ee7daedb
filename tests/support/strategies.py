"""Hypothesis strategies for features in the plain form of `support.examples`."""

from hypothesis import strategies as st

from support.examples import Empty

int64s = st.integers(-(2**63), 2**63 - 1) | st.integers(-2, 300)
float32s = st.floats(width=32, allow_nan=False)
blobs = st.binary(max_size=80) | st.text(max_size=40).map(str.encode)
VALUES = {"int64": int64s, "float": float32s, "bytes": blobs}

# Without control characters, which rule out Example when the type is recognised.
names = st.text(st.characters(exclude_categories=["Cc", "Cs"]), max_size=20)


def values_of(kind, max_size=40):
    return st.lists(VALUES[kind], max_size=max_size).map(lambda values: values or Empty(kind))


features = st.one_of(*map(values_of, VALUES), st.none())
rows = st.dictionaries(names, features, max_size=6)
feature_lists = st.dictionaries(names, st.lists(features, max_size=4), max_size=3)
