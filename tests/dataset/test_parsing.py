import pickle

import numpy as np
import pytest

import tfrkit
from tfrkit import FixedLenFeature, FixedLenSequenceFeature, RaggedFeature, VarLenFeature

from support.examples import Empty, sequence_example, write_examples
from support.records import write_records


@pytest.fixture
def parse(tmp_path):
    def run(rows, spec, batch_size=10, **options):
        path = write_examples(tmp_path / "data", rows)
        return list(tfrkit.open(path, **options).parse(spec, batch_size))

    return run


def test_batches_are_full_across_files_and_chunks(tmp_path):
    for shard in range(3):
        rows = ({"n": [shard * 700 + n], "pad": [bytes(3000)]} for n in range(700))
        write_examples(tmp_path / f"part-{shard}", rows)
    batches = list(tfrkit.open(tmp_path).parse({"n": FixedLenFeature([], int)}, 64))
    assert [len(batch["n"]) for batch in batches] == [64] * 32 + [52]
    assert np.concatenate([batch["n"] for batch in batches]).tolist() == [*range(2100)]


def test_default_stands_in_for_absent_and_kindless_and_keeps_its_nuls(parse):
    spec = {"a": FixedLenFeature([2], bytes, ["x", b"y\0"]), "b": FixedLenFeature([], str, b"\0")}
    (batch,) = parse([{"a": ["p", "q"]}, {"a": None, "b": ["r"]}, {}], spec)
    assert batch["a"].tolist() == [[b"p", b"q"], [b"x", b"y\0"], [b"x", b"y\0"]]
    assert batch["b"].tolist() == [b"\0", b"r", b"\0"]


def test_each_batch_is_padded_to_its_own_longest(parse):
    spec = {"a": FixedLenSequenceFeature([2], np.int64, True, -1)}
    first, second = parse([{"a": [1, 2, 3, 4]}, {}, {"a": [5, 6]}], spec, 2)
    assert first["a"].tolist() == [[[1, 2], [3, 4]], [[-1, -1], [-1, -1]]]
    assert second["a"].tolist() == [[[5, 6]]]


def test_ragged_batches_start_at_zero(parse):
    _, batch = parse([{"a": [1]}, {"a": [2]}, {}, {"a": [3, 4]}], {"a": VarLenFeature("int64")}, 2)
    assert (batch["a"].values.tolist(), batch["a"].row_splits.tolist()) == ([3, 4], [0, 0, 2])
    assert pickle.loads(pickle.dumps(batch["a"])).to_dense(9).tolist() == [[9, 9], [3, 4]]


def test_arrays_are_writable(parse):
    spec = {"a": FixedLenFeature([], np.float32), "b": VarLenFeature(np.int64)}
    (batch,) = parse([{"a": [1.0], "b": [1]}], spec)
    assert batch["a"].flags.writeable
    assert batch["b"].values.flags.writeable


def test_nested_spec_is_flattened_with_slashes(parse):
    (batch,) = parse([{"a/b/c": [7]}], {"a": {"b": {"c": FixedLenFeature([], np.int64)}}})
    assert {name: values.tolist() for name, values in batch.items()} == {"a/b/c": [7]}


@pytest.mark.parametrize(
    ("row", "feature", "words"),
    [
        ({}, FixedLenFeature([2], int), ["absent", "2 values", "default_value"]),
        ({"a": None}, FixedLenFeature([2], int), ["no kind", "2 values"]),
        ({"a": [1, 2, 3]}, FixedLenFeature([2], int), ["3 values", "2 values"]),
        ({"a": Empty("int64")}, FixedLenFeature([2], int, [0, 0]), ["0 values", "2 values"]),
        ({"a": [1.0, 2.0]}, FixedLenFeature([2], int), ["float", "int64"]),
        ({"a": Empty("bytes")}, VarLenFeature(int), ["bytes", "int64"]),
        ({"a": [1]}, FixedLenSequenceFeature([2], int, True), ["1 value", "multiple of 2"]),
        ({"a": [1]}, RaggedFeature(int, None, [RaggedFeature.UniformRowLength(2)]), ["of 2"]),
    ],
)
def test_misfit_names_file_record_feature_expected_and_found(tmp_path, row, feature, words):
    good = write_examples(tmp_path / "good", [{"a": [1, 2]}] * 3)
    bad = write_examples(tmp_path / "bad", [{"a": [1, 2]}, row])
    with pytest.raises(tfrkit.Error) as raised:
        list(tfrkit.open([good, bad]).parse({"a": feature}, 8))
    assert (raised.value.path, raised.value.record) == (bad.as_posix(), 1)
    for word in (bad.as_posix(), "record 1", "'a'", *words):
        assert word in str(raised.value)


def test_earliest_misfit_is_the_one_reported(parse):
    spec = {"a": FixedLenFeature([], int), "b": FixedLenFeature([], int)}
    with pytest.raises(tfrkit.Error, match="record 1 .*'b'"):
        parse([{"a": [1], "b": [1]}, {"a": [1]}, {"b": [1]}], spec)


@pytest.mark.parametrize(
    ("partition", "marks"),
    [
        (RaggedFeature.RowLengths, [1, 1]),
        (RaggedFeature.RowLengths, [4, -1]),
        (RaggedFeature.RowLengths, [2**63 - 1, 2**63 - 1, 5]),
        (RaggedFeature.RowSplits, [1, 3]),
        (RaggedFeature.RowSplits, [0, 2, 1, 3]),
        (RaggedFeature.RowStarts, [1]),
        (RaggedFeature.RowLimits, [2]),
        (RaggedFeature.RowLimits, None),
        (RaggedFeature.ValueRowIds, [0, 1]),
        (RaggedFeature.ValueRowIds, [1, 0, 1]),
        (RaggedFeature.ValueRowIds, [0, 0, 2**62]),
    ],
)
def test_partition_that_does_not_fit_its_values_is_refused(parse, partition, marks):
    spec = {"a": RaggedFeature(int, partitions=[partition("p")])}
    with pytest.raises(tfrkit.Error, match="record 1 .*'a' cannot be partitioned"):
        parse([{}, {"a": [1, 2, 3], "p": marks}], spec)


@pytest.mark.parametrize(
    ("spec", "batch_size", "cause"),
    [
        ({}, 1, "no feature"),
        (["a"], 1, "a dict"),
        ({"a": int}, 1, "none of FixedLenFeature"),
        ({"a": VarLenFeature(int)}, 0, "batch_size"),
        ({"a": VarLenFeature(int)}, None, "batch_size"),
        ({"a": VarLenFeature(np.float64)}, 1, "not float64"),
        ({"a": FixedLenFeature([None], int)}, 1, "must be known"),
        ({"a": FixedLenFeature([2], int, 0)}, 1, "must hold 2 values"),
        ({"a": FixedLenFeature([], int, 0.5)}, 1, "is not int64"),
        ({"a": FixedLenFeature([], int, 2**63)}, 1, "is not int64"),
        ({"a": FixedLenFeature([], bytes, 0)}, 1, "is not string"),
        ({"a": FixedLenSequenceFeature([], int)}, 1, "allow_missing"),
        ({"a/b": VarLenFeature(int), "a": {"b": VarLenFeature(int)}}, 1, "twice"),
        ({"a": VarLenFeature(int), "b": RaggedFeature(bytes, "a")}, 1, "both as"),
        ({"z": VarLenFeature(int)}, 1, "select leaves out"),
    ],
)
def test_wrong_argument_is_refused_by_the_call(tmp_path, spec, batch_size, cause):
    dataset = tfrkit.open(write_examples(tmp_path / "data", [{"a": [1]}]), select="a*")
    with pytest.raises(tfrkit.Error, match=cause):
        dataset.parse(spec, batch_size)


SEQUENCE_SPEC = {
    "context": {"id": FixedLenFeature([], int)},
    "feature_lists": {"x": FixedLenSequenceFeature([], int, True), "y": VarLenFeature(int)},
}


def test_sequence_batch_has_context_lists_and_lengths(tmp_path):
    lists = [{"x": [[1], [2]], "y": [[1, 2], None]}, {}]
    payloads = [sequence_example({"id": [n]}, steps) for n, steps in enumerate(lists)]
    (batch,) = tfrkit.open(write_records(tmp_path / "data", payloads)).parse(SEQUENCE_SPEC, 2)
    assert batch["context"]["id"].tolist() == [0, 1]
    assert batch["feature_lists"]["x"].tolist() == [[1, 2], [0, 0]]
    assert batch["feature_lists"]["y"].to_list() == [[[1, 2], []], []]
    assert {name: steps.tolist() for name, steps in batch["lengths"].items()} == {"x": [2, 0]}


def test_sequence_spec_reads_lists_that_the_first_file_lacks(tmp_path):
    write_records(tmp_path / "0", [sequence_example({"id": [0]}, {})])
    write_records(tmp_path / "1", [sequence_example({"id": [1]}, {"x": [[5]]})])
    (batch,) = tfrkit.open(tmp_path).parse(SEQUENCE_SPEC, 2)
    assert batch["feature_lists"]["x"].tolist() == [[0], [5]]


def test_misfit_step_is_named(tmp_path):
    payloads = [sequence_example({"id": [0]}, {"x": steps}) for steps in ([[1]], [], [[1], [2, 3]])]
    with pytest.raises(tfrkit.Error, match="record 2 .*step 1 of feature list 'x' holds 2 values"):
        list(tfrkit.open(write_records(tmp_path / "data", payloads)).parse(SEQUENCE_SPEC, 4))


def test_flat_spec_for_sequences_is_told_the_right_form(tmp_path):
    path = write_records(tmp_path / "data", [sequence_example({}, {"x": [[1]]})])
    with pytest.raises(tfrkit.Error, match="feature_lists"):
        tfrkit.open(path).parse({"x": VarLenFeature(int)}, 1)


def test_records_without_features_are_refused(parse):
    with pytest.raises(tfrkit.Error, match="raw records have none"):
        parse([{}], {"a": VarLenFeature(int)}, record="raw")


def test_paddle_slots_are_parsed_by_their_suggested_spec(corpus):
    dataset = tfrkit.open(corpus / "paddle/data_bin_part")
    (batch,) = dataset.parse(dataset.schema().to_spec(), 1000)
    assert batch["slot_0"].to_list() == [row["slot_0"].tolist() for row in dataset]


@pytest.mark.parametrize(
    ("spec", "cause"),
    [
        ({"a": FixedLenSequenceFeature([2**40, 2**40], int, True)}, "over the limit"),
        ({"a": FixedLenFeature([0, 2**70], int, [])}, "over the limit"),
        ({"a": RaggedFeature(int, None, [RaggedFeature.UniformRowLength(2**40)])}, "from 1 to"),
        ({"\ud800": VarLenFeature(int)}, "UTF-8"),
        ({"a": RaggedFeature(int, b"a")}, "value_key"),
    ],
)
def test_spec_that_no_record_could_match_is_refused(parse, spec, cause):
    with pytest.raises(tfrkit.Error, match=cause):
        parse([{"a": [1]}], spec)
