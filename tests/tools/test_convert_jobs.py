import json
import os
import subprocess
import sys
from contextlib import nullcontext
from pathlib import Path

import numpy as np
import pytest

import tfrkit
import tfrkit.tfds
from tfrkit._content.png import encode_png
from tfrkit._progress import displayed_by
from tfrkit._storage.local import LocalStore
from tfrkit._tools.convert import to_files
from tfrkit._tools.convert.to_shards import _ShardsJob
from tfrkit._tools.convert.to_tfds import TfdsTarget
from tfrkit._tools.convert.work import Work, read_note

from support.examples import example
from support.records import write_bytes, write_records
from support.stores import writable_store  # noqa: F401

STORED = Path(__file__).parents[1] / "stored/2/unfinished"
KILLED_AT_THE_THIRD = """
import os, sys, tfrkit
from tfrkit._tools.convert.to_tfds import TfdsTarget
from tfrkit._tools.convert.work import Work
TfdsTarget.unit_bytes, note = 400, Work.note
Work.note = lambda work, unit, *rest: os._exit(9) if unit == 2 else note(work, unit, *rest)
tfrkit.convert(sys.argv[1], sys.argv[2], to="tfds")
"""


@pytest.fixture(autouse=True)
def _small_units(monkeypatch):
    monkeypatch.setattr(TfdsTarget, "unit_bytes", 400)
    monkeypatch.setattr(_ShardsJob, "unit_bytes", 200)
    monkeypatch.setattr(to_files, "_LONG_BYTES", 0)


@pytest.fixture
def source(tmp_path):
    """A plain file that is cut into parts, a compressed one that cannot be, and an empty one."""
    for name, numbers in {"a": range(40), "b": range(40, 60), "c": [], "d": range(60, 70)}.items():
        with tfrkit.Writer(
            tmp_path / "in" / name, compression="gzip" if name == "b" else None
        ) as w:
            for n in numbers:
                w.write({"n": n})
    return tmp_path / "in"


@pytest.fixture
def units(monkeypatch):
    """The units that were finished. A run is interrupted at each unit in `stops`, once."""

    class Units(list):
        stops = ()

    done, note = Units(), Work.note

    def noting(work, unit, *rest):
        if unit in done.stops:
            done.stops = ()
            raise KeyboardInterrupt
        note(work, unit, *rest)
        done.append(unit)

    monkeypatch.setattr(Work, "note", noting)
    return done


def stopped(units, *arguments, **keywords):
    units.stops = (2,)
    with pytest.raises(KeyboardInterrupt):
        tfrkit.convert(*arguments, **keywords)
    units.clear()


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


def numbers(path):
    return [int(row["n"][0]) for row in tfrkit.open(path)]


def test_a_killed_job_goes_on_to_the_same_folder(source, tmp_path, units):
    out = tmp_path / "killed/out"
    assert subprocess.run([sys.executable, "-c", KILLED_AT_THE_THIRD, source, out]).returncode == 9
    assert os.listdir(out) == [".train.unfinished"]
    with pytest.warns(UserWarning, match="going on .* 2 of"):
        assert tfrkit.convert(source, out, to="tfds").records == 70
    assert units[0] == 2
    tfrkit.convert(source, tmp_path / "out", to="tfds")
    assert contents(out) == contents(tmp_path / "out")
    assert numbers(out) == list(range(70))


def test_a_job_goes_on_in_a_store(source, writable_store, units):  # noqa: F811
    stopped(units, source, writable_store.url("out"), to="tfds")
    with pytest.warns(UserWarning, match="going on"):
        tfrkit.convert(source, writable_store.url("out"), to="tfds")
    assert (units[0], numbers(writable_store.url("out"))) == (2, list(range(70)))
    assert not [name for name in writable_store.names() if "unfinished" in name]


@pytest.mark.parametrize("change", [{"name": "other"}, {"skip": 1}, {"select": "n"}, {}])
def test_other_flags_or_inputs_start_again(source, tmp_path, units, change):
    stopped(units, source, tmp_path / "out", to="tfds")
    if not change:
        write_records(source / "a", [example({"n": [n + 1]}) for n in range(40)])
    with pytest.warns(UserWarning, match="starting again"):
        tfrkit.convert(source, tmp_path / "out", to="tfds", **change)
    assert units[0] == 0
    assert numbers(tmp_path / "out") == numbers(source)[change.get("skip", 0) :]


def test_a_unit_whose_file_was_cut_is_done_again(source, tmp_path, units):
    stopped(units, source, tmp_path / "out", to="tfds")
    for path in (tmp_path / "out").glob(".*/*/.part*"):
        os.truncate(path, 20)
    tfrkit.convert(source, tmp_path / "out", to="tfds")
    assert numbers(tmp_path / "out") == list(range(70))


def test_a_stopped_shard_set_goes_on(source, tmp_path, units):
    stopped(units, source, tmp_path / "out/n@7.csv")
    assert os.listdir(tmp_path / "out") == [".n@7.csv.unfinished"]
    with pytest.warns(UserWarning, match="going on"):
        tfrkit.convert(source, tmp_path / "out/n@7.csv")
    assert (units[0], len(os.listdir(tmp_path / "out"))) == (2, 7)
    assert numbers(tmp_path / "out") == list(range(70))


@pytest.mark.parametrize(
    ("name", "keywords"),
    [
        ("n@3", {}),
        ("n@80", {"skip": 3}),
        ("n@4.jsonl", {"sample": 0.4, "limit": 20}),
        ("n@4.csv", {"where": "n % 3 = 0", "skip": 5, "invert": True}),
        ("n@5.gz", {"limit": 45, "on_damage": "skip"}),
        ("n@2", {"limit": 0}),
    ],
)
def test_units_write_the_shards_that_one_pass_does(source, tmp_path, monkeypatch, name, keywords):
    tfrkit.convert(source, tmp_path / "units" / name, **keywords)
    monkeypatch.setattr(to_files, "_LONG_BYTES", 1 << 30)
    tfrkit.convert(source, tmp_path / "pass" / name, **keywords)
    assert contents(tmp_path / "units") == contents(tmp_path / "pass")


def test_a_selection_is_judged_over_all_units(source, tmp_path):
    write_records(source / "e", [example({"late": [1]})])
    with pytest.warns(UserWarning, match="'never' matched nothing") as told:
        tfrkit.convert(source, tmp_path / "out@9", select=["late", "never"])
    assert len(told) == 1
    with pytest.warns(UserWarning, match="never"), pytest.raises(tfrkit.Error, match="be empty"):
        tfrkit.convert(source, tmp_path / "none/out@9", select="never")
    assert not (tmp_path / "none").exists()


def test_progress_starts_at_what_was_done_and_reaches_the_end(source, tmp_path, units):
    stopped(units, source, tmp_path / "out", to="tfds")
    tasks = []
    with displayed_by(lambda task: nullcontext(tasks.append(task))), pytest.warns(UserWarning):
        tfrkit.convert(source, tmp_path / "out", to="tfds")
    (task,) = (task for task in tasks if task.label == "Converting")
    assert task.done == task.total > 0


def test_a_stored_note_is_read():
    unit = read_note(0, LocalStore().list(str(STORED)))
    assert (unit.split, unit.records, unit.result) == ("train", 2, [2])
    assert numbers(unit.files["0"].path) == [0, 1]


def test_a_new_empty_class_starts_again(tmp_path, units):
    for name in ("cat", "dog"):
        for n in range(6):
            write_bytes(tmp_path / f"in/{name}/{n}.png", encode_png(np.zeros((n + 1, 2, 3), "u1")))
    stopped(units, tmp_path / "in", tmp_path / "out/n@12")
    (tmp_path / "in/ant").mkdir()
    with pytest.warns(UserWarning, match="starting again"):
        tfrkit.convert(tmp_path / "in", tmp_path / "out/n@12")
    labels = [int(row["image/class/label"][0]) for row in tfrkit.open(tmp_path / "out")]
    assert labels == [1] * 6 + [2] * 6


def test_a_file_has_one_name_in_the_source_column(source, tmp_path, units, monkeypatch):
    stopped(units, source, tmp_path / "out/n@7", with_source=True)
    monkeypatch.chdir(tmp_path)
    with pytest.warns(UserWarning, match="starting again"):
        tfrkit.convert("in", tmp_path / "out/n@7", with_source=True)
    assert len({row["_file"][0] for row in tfrkit.open(tmp_path / "out")}) == 3


@pytest.mark.parametrize(
    ("listed", "keywords"), [(0, {}), *((10, {"sample": 0.5, "seed": seed}) for seed in range(4))]
)
def test_records_past_a_shards_listed_count_are_an_error(tmp_path, listed, keywords):
    for split in ("train", "val"):
        with tfrkit.tfds.Writer(tmp_path / "in", name="numbers", split=split) as writer:
            for n in range(20):
                writer.write({"n": n})
    info = json.loads((path := tmp_path / "in/dataset_info.json").read_text())
    info["splits"][1]["shardLengths"] = [str(listed)]
    path.write_text(json.dumps(info))
    with pytest.raises(tfrkit.Error, match=f"dataset_info.json lists {listed}"):
        tfrkit.convert(tmp_path / "in", tmp_path / "out@2", split="all", **keywords)
