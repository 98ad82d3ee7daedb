import random
from contextlib import ExitStack

import numpy as np
import pyarrow.parquet as pq
import pytest

import tfrkit
from tfrkit._tools.convert import repeats, to_files

from support.examples import write_examples
from support.tables import rows_from, write_text

ROWS = [
    {"a": [1], "b": [b"x"]},
    {"a": [2], "b": [b"x"]},
    {"b": [b"x"], "a": [1]},
    {"b": [b"y"]},
    {"a": [1], "b": [b"z"]},
    {"b": [b"z"]},
]


@pytest.fixture
def edit(tmp_path):
    source = write_examples(tmp_path / "in", ROWS)

    def rows(out="out.tfrecord", **options):
        report = tfrkit.convert(source, tmp_path / out, overwrite=True, **options)
        found = tfrkit.open(report.paths)
        return [{name: list(values) for name, values in row.items()} for row in found]

    return rows


@pytest.fixture
def episodes(tmp_path):
    features = {"outcome": tfrkit.tfds.ClassLabel(["lost", "won"])}
    with tfrkit.tfds.Writer(tmp_path / "arm", name="arm", features=features) as writer:
        for n in (0, 1, 0):
            writer.write({"outcome": n, "steps": {"seen": {"x": np.arange(3) + n}}})
    return tmp_path / "arm"


@pytest.mark.parametrize(
    ("options", "kept"),
    [
        ({"dedupe": "*"}, [0, 1, 3, 4, 5]),
        ({"dedupe": "a"}, [0, 1, 3]),
        ({"dedupe": ["a", "b"], "invert": True}, [2]),
        ({"dedupe": "a", "skip": 1}, [1, 2, 3]),
        ({"dedupe": "b", "limit": 2}, [0, 3]),
        ({"dedupe": "a", "where": "b = 'z'"}, [4, 5]),
        ({"dedupe": "b", "out": "out@2"}, [0, 3, 4]),
    ],
    ids=repr,
)
def test_the_first_of_records_that_agree_is_kept(edit, options, kept):
    assert edit(**options) == [ROWS[at] for at in kept]


def test_dedupe_sees_a_column_that_is_not_selected(tmp_path):
    path = write_text(tmp_path / "t.csv", "id,x\n1,5\n1,6\n2,5\n")
    assert rows_from(path, dedupe="id", select="x") == ([{"x": [5]}, {"x": [5]}], [])


def test_a_mistyped_key_does_not_make_all_records_one(edit):
    with pytest.raises(tfrkit.Error, match="'c' matches no feature"):
        edit(dedupe=["a", "c"])


class Colliding(bytes):
    def __hash__(self):
        return 7


@pytest.mark.parametrize(("kind", "distinct"), [(bytes, 3000), (Colliding, 100)])
def test_repeats_are_exact_when_little_fits_in_memory(monkeypatch, kind, distinct):
    monkeypatch.setattr(repeats, "_HELD_BYTES", 2000)
    monkeypatch.setattr(repeats, "_BLOCK_BYTES", 500)
    rng = random.Random(0)
    values = [kind(b"%d" % rng.randrange(distinct)) for _ in range(4000)]
    with ExitStack() as stack:
        runs = (values[at : at + 300] for at in range(0, len(values), 300))
        verdicts = repeats.find_repeats(runs, stack).read()
    firsts = [value for value, each in zip(values, verdicts, strict=True) if each == repeats.FIRST]
    assert firsts == list(dict.fromkeys(values))
    assert {values.index(x) for x in firsts} == {at for at, x in enumerate(verdicts) if not x}


def test_names_can_be_swapped(edit):
    swap = {"a": "b", "b": "a"}
    assert edit(rename=swap) == [{swap[name]: x for name, x in row.items()} for row in ROWS]


def test_other_flags_take_the_old_names(edit):
    assert edit(rename="a=b", select="a", where="a > 0", dedupe="a") == [{"b": [1]}, {"b": [2]}]


@pytest.mark.parametrize("has_schema", [False, True])
def test_a_table_has_the_new_names(tmp_path, has_schema):
    source = write_examples(tmp_path / "in", ROWS)
    schema = tfrkit.open(source).schema() if has_schema else None
    tfrkit.convert(source, tmp_path / "t.parquet", rename=["a=z"], schema=schema, limit=2)
    assert pq.read_table(tmp_path / "t.parquet").to_pydict() == {"b": ["x", "x"], "z": [1, 2]}


def test_feature_lists_are_renamed(tmp_path):
    path = write_text(tmp_path / "t.jsonl", '{"x": [[1], [2]]}\n')
    tfrkit.convert(path, tmp_path / "u.jsonl", rename="x=y")
    assert '"feature_lists":{"y":[[1],[2]]}' in (tmp_path / "u.jsonl").read_text()


@pytest.mark.parametrize(
    ("rename", "cause"),
    [
        ("a=b", "record 0.*'b' would be there twice"),
        ("a", "takes OLD=NEW"),
        (["a=c", "a=d"], "'a' 2 names"),
    ],
)
def test_a_rename_that_cannot_be_done_is_refused(edit, rename, cause):
    with pytest.raises(tfrkit.Error, match=cause):
        edit(rename=rename)


@pytest.mark.parametrize("out", ["out.tfrecord", "out@2"])
def test_a_name_that_is_not_there_gets_a_message(edit, monkeypatch, out):
    monkeypatch.setattr(to_files, "_LONG_BYTES", 0)
    with pytest.warns(UserWarning, match="rename 'c' matched nothing") as told:
        rows = edit(out, rename=["c=d", "a=e"], dedupe="a")
    assert (len(told), rows) == (1, [{"b": [b"x"], "e": [n]} for n in (1, 2)] + [ROWS[3]])


def test_declared_features_and_their_dicts_are_renamed(episodes, tmp_path):
    rename = {"outcome": "result", "steps/seen": "steps/observation"}
    tfrkit.convert(episodes, tmp_path / "out", to="tfds", rename=rename, dedupe="*")
    dataset = tfrkit.tfds.open(tmp_path / "out", "train")
    assert dataset.features["result"].names == ["lost", "won"]
    assert [each["steps"]["observation"]["x"].tolist() for each in dataset] == [
        [0, 1, 2],
        [1, 2, 3],
    ]


def test_a_declared_feature_stays_in_its_dict(episodes, tmp_path):
    with pytest.raises(tfrkit.Error, match=r"out of its dict 'steps'.* such as 'steps/seen'"):
        tfrkit.convert(episodes, tmp_path / "out", to="tfds", rename="steps/seen=seen")


def test_an_inferred_feature_may_take_the_name_of_one_that_is_left_out(tmp_path):
    source = write_examples(tmp_path / "in", ROWS[:2])
    tfrkit.convert(source, tmp_path / "out", to="tfds", name="n", rename="a=b", exclude="b")
    assert list(tfrkit.tfds.open(tmp_path / "out", "train")) == [{"b": 1}, {"b": 2}]
