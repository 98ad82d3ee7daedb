"""`parse` and `schema --tf` against TensorFlow's own parsers."""

import itertools
import math
import random

import numpy as np
import pytest
import tensorflow as tf

import tfrkit

from support import needs
from support.examples import Empty, example, sequence_example
from support.in_process import tfr
from support.records import write_records

DTYPES = {"int64": tf.int64, "float": tf.float32, "bytes": tf.string}
POOLS = {
    "int64": [0, 1, -1, 300, 2**63 - 1, -(2**63)],
    "float": [0.0, -1.5, 2.0**100, math.inf],
    "bytes": [b"", b"a", b"ends\0\0", b"\xff\0\x83"],
}
SHAPES = [[], [], [1], [2], [3], [2, 2], [1, 2]]
REFUSALS = (tf.errors.InvalidArgumentError, ValueError, TypeError)
Ragged = tf.io.RaggedFeature


def values(rng, kind, count):
    return rng.choices(POOLS[kind], k=count) or Empty(kind)


def draw_feature(rng, kind, *, is_list, in_context=False):
    """A feature of a spec, now and then a wrong one, and the number of values in its shape."""
    shape, dtype = rng.choice(SHAPES), DTYPES[kind]
    size, is_odd = math.prod(shape), rng.random() < 0.04
    default = rng.choices(POOLS[kind], k=size + is_odd) if rng.random() < 0.6 else None
    padding = rng.choice(POOLS[kind]) if rng.random() < (0.04 if is_list else 0.5) else None
    allows = rng.random() < (0.6 if is_list else 0.96)
    features = [
        (tf.io.FixedLenFeature(shape, dtype, default), 0.1 if is_list else 4),
        (tf.io.FixedLenSequenceFeature(shape, dtype, allows, padding), 0.1 if in_context else 3),
        (tf.io.VarLenFeature(dtype), 1),
        (Ragged(dtype, row_splits_dtype=rng.choice([tf.int32, tf.int64])), 1),
        (tf.io.VarLenFeature(tf.int32), 0.05),
    ]
    return rng.choices(*zip(*features, strict=True))[0], size


def draw_values(rng, kind, count):
    """Mostly `count` values, so that a fair share of the batches parse."""
    odd = [None, Empty(kind), values(rng, kind, count + 1), values(rng, rng.choice([*POOLS]), 1)]
    return rng.choice(odd) if rng.random() < 0.08 else values(rng, kind, count)


def draw_group(rng, records, *, is_list=False, in_context=False):
    spec, rows = {}, [{"unread": [None] if is_list else [1]} for _ in range(records)]
    for name in "abc"[: rng.randint(1, 3)]:
        kind = rng.choice([*POOLS])
        spec[name], size = draw_feature(rng, kind, is_list=is_list, in_context=in_context)
        is_fixed = isinstance(spec[name], tf.io.FixedLenFeature) or (
            is_list and isinstance(spec[name], tf.io.FixedLenSequenceFeature)
        )
        for row in (row for row in rows if rng.random() < 0.9):
            steps = [
                draw_values(rng, kind, size * (1 if is_fixed else rng.randint(0, 3)))
                for _ in range(rng.randint(0, 3) if is_list else 1)
            ]
            row[name] = steps if is_list else steps[0]
    return spec, rows


def sparse_entries(rows, index=()):
    for position, item in enumerate(rows):
        if isinstance(item, list):
            yield from sparse_entries(item, (*index, position))
        else:
            yield [*index, position], item


def assert_same(ours, theirs):
    if isinstance(theirs, dict):
        assert ours.keys() == theirs.keys()
        for name in theirs:
            assert_same(ours[name], theirs[name])
    elif isinstance(theirs, tf.SparseTensor):
        entries = zip(theirs.indices.numpy().tolist(), theirs.values.numpy().tolist(), strict=True)
        assert list(sparse_entries(ours.to_list())) == list(entries)
        assert_same(ours.to_dense(), tf.sparse.to_dense(theirs))
    elif isinstance(theirs, tf.RaggedTensor):
        assert ours.to_list() == theirs.to_list()
        assert ours.row_splits.dtype == theirs.row_splits.numpy().dtype
        assert ours.to_dense().dtype == theirs.flat_values.numpy().dtype
    else:
        np.testing.assert_array_equal(ours, theirs.numpy(), strict=True)


def tensorflow_parse(payloads, spec, record):
    if record == "example":
        return tf.io.parse_example(payloads, spec)
    parts = tf.io.parse_sequence_example(payloads, spec["context"], spec["feature_lists"])
    return dict(zip(("context", "feature_lists", "lengths"), parts, strict=True))


def agrees(path, payloads, spec, size, record="example"):
    """Checks values and refusals, and tells whether the records were accepted."""
    dataset = tfrkit.open(write_records(path, payloads), record=record)
    try:
        expected = [
            tensorflow_parse(payloads[start : start + size], spec, record)
            for start in range(0, len(payloads), size)
        ]
    except REFUSALS:
        with pytest.raises(tfrkit.Error):
            list(dataset.parse(spec, size))
        return False
    for ours, theirs in zip(dataset.parse(spec, size), expected, strict=True):
        assert_same(ours, theirs)
    return True


def test_random_specs_give_the_values_and_refusals_of_parse_example(tmp_path):
    accepted = 0
    for rng in map(random.Random, range(600)):
        spec, rows = draw_group(rng, rng.randint(1, 5))
        accepted += agrees(tmp_path / "data", [*map(example, rows)], spec, rng.randint(1, 4))
    assert 150 < accepted < 500


def test_random_specs_give_the_values_and_refusals_of_parse_sequence_example(tmp_path):
    accepted = 0
    for rng in map(random.Random, range(600)):
        count = rng.randint(1, 3)
        context, rows = draw_group(rng, count, in_context=True)
        lists, steps = draw_group(rng, count, is_list=True)
        spec, payloads = (
            {"context": context, "feature_lists": lists},
            [*map(sequence_example, rows, steps)],
        )
        accepted += agrees(tmp_path / "data", payloads, spec, rng.randint(1, 3), "sequence_example")
    assert 100 < accepted < 500


MARKS = {
    Ragged.RowLengths: lambda lengths: lengths,
    Ragged.RowLimits: lambda lengths: [*itertools.accumulate(lengths)],
    Ragged.RowSplits: lambda lengths: [0, *itertools.accumulate(lengths)],
    Ragged.RowStarts: lambda lengths: [0, *itertools.accumulate(lengths)][:-1],
    Ragged.ValueRowIds: lambda lengths: [i for i, n in enumerate(lengths) for _ in range(n)],
}


def draw_partitioned(rng, partitions):
    row, count = {}, rng.randint(0, 3)
    for partition in partitions:
        if isinstance(partition, Ragged.UniformRowLength):
            count *= partition.length
            continue
        lengths = [rng.randint(0, 3) for _ in range(count)]
        if lengths and isinstance(partition, Ragged.ValueRowIds):
            lengths[-1] += 1  # Row ids cannot say that the last row is empty.
        row[partition.key], count = MARKS[type(partition)](lengths) or Empty("int64"), sum(lengths)
    return row | {"values": values(rng, "float", count)}


@pytest.mark.parametrize("record", ["example", "sequence_example"])
def test_partitions_nest_values_as_tensorflow_does(tmp_path, record):
    for rng in map(random.Random, range(40)):
        kinds = rng.choices([*MARKS, None], k=rng.randint(1, 3))
        partitions = [
            kind(f"p{level}") if kind else Ragged.UniformRowLength(2)
            for level, kind in enumerate(kinds)
        ]
        spec = {"nested": Ragged(tf.float32, "values", partitions)}
        rows = [draw_partitioned(rng, partitions) for _ in range(4)]
        payloads = [*map(example, rows)]
        if record == "sequence_example":
            spec = {"context": {}, "feature_lists": spec}
            payloads = [
                sequence_example({}, {key: [row[key] for row in steps] for key in rows[0]})
                for steps in (rows[:1], [], rows[1:])
            ]
        assert agrees(tmp_path / "data", payloads, spec, 3, record)


@pytest.mark.parametrize("record", ["example", "sequence_example"])
@pytest.mark.parametrize("default", [None, []])
@pytest.mark.parametrize("row", [{}, {"a": None}, {"a": Empty("int64")}, {"a": [1]}])
def test_shape_with_no_values_is_treated_as_tensorflow_treats_it(tmp_path, row, default, record):
    spec = {"a": tf.io.FixedLenFeature([0], tf.int64, default)}
    if record == "sequence_example":
        spec = {"context": spec, "feature_lists": {}}
    agrees(tmp_path / "data", [example(row | {"b": [1]})], spec, 1, record)


def assert_printed_spec_reads_every_record(path):
    result = tfr("schema", "--tf", path)
    assert result.status == 0, result.err
    scope = {}
    exec(result.out, scope)
    dataset = tfrkit.open(path, split="all" if path.is_dir() else None)
    payloads, schema = list(dataset.payloads()), dataset.schema()
    theirs = tensorflow_parse(payloads, scope["features"], schema.record_type)
    spec = scope["features"] if path.is_dir() else schema.to_spec()
    (ours,) = dataset.parse(spec, len(payloads))
    assert_same(ours, theirs)


def test_printed_spec_reads_every_file_and_folder_of_the_corpus():
    for entry in needs.manifest():
        if entry["record_type"] in ("Example", "SequenceExample"):
            folder = entry["path"].parent
            is_tfds = (folder / "dataset_info.json").exists()
            assert_printed_spec_reads_every_record(folder if is_tfds else entry["path"])


def test_printed_spec_reads_awkward_names_and_every_state(tmp_path):
    states = [[1, 2], None, Empty("int64")]
    names = ['say "hi"', "back\\slash", "naïve\u2028", "{x}"]
    rows = [{"never": None, "some": state} | dict.fromkeys(names, (1.0,)) for state in states]
    assert_printed_spec_reads_every_record(write_records(tmp_path / "a", map(example, [*rows, {}])))
    lists = [{"some": states, "never": [None], "none": [], "fixed": [[1.0]]}, {}]
    payloads = map(sequence_example, rows, lists)
    assert_printed_spec_reads_every_record(write_records(tmp_path / "b", payloads))
