import subprocess
import sys

import pytest

from tfrkit._framing.extent import walk_headers
from tfrkit._framing.index import index_fault, load_index
from tfrkit._framing.locating import seek
from tfrkit._framing.parts import Framing, Part
from tfrkit._storage.inputs import find_inputs

from support.in_process import tfr
from support.numbered import flip, index_text, places, write_index, write_numbered, write_shards
from support.records import write_records
from support.tfds import write_tfds

pytestmark = pytest.mark.filterwarnings("error", "ignore:loadtxt:DeprecationWarning")


def shard_of(path):
    return find_inputs(path).shards[0]


def printed(result):
    return [line["id"][0] for line in result.lines]


@pytest.fixture
def path(tmp_path):
    return write_numbered(tmp_path / "data", range(10))


@pytest.mark.parametrize(
    "saved",
    [
        lambda text: text,
        lambda text: text.rstrip(),
        lambda text: text + "\n",
        lambda text: text.replace("\n", "\r\n") + "\r\n",
        lambda text: "\ufeff" + text.replace(" ", "\t"),
    ],
)
def test_index_reads_as_people_save_it(path, saved):
    path.with_name("data.idx").write_bytes(saved(index_text(path)).encode())
    starts = [offset for offset, _ in places(path)]
    assert load_index(shard_of(path), Framing()).bounds.tolist() == [*starts, path.stat().st_size]


@pytest.mark.parametrize(
    ("spoil", "cause"),
    [
        (lambda lines: lines[:-1], "it ends at byte"),
        (lambda lines: [], "it ends at byte 0"),
        (lambda lines: lines[1:], "do not follow"),
        (lambda lines: lines[:3] + lines[4:], "do not follow"),
        (lambda lines: ["offset size", *lines], "an offset and a size"),
        (lambda lines: [line + " 1" for line in lines], "an offset and a size"),
        (lambda lines: [f"0 {10**30}"], "an offset and a size"),
        (lambda lines: ["\udcff\0"], "an offset and a size"),
    ],
)
def test_index_that_does_not_describe_the_file_is_stale(path, spoil, cause):
    text = "\n".join(spoil(index_text(path).splitlines()))
    path.with_name(".data.idx").write_bytes(text.encode(errors="surrogateescape"))
    with pytest.warns(UserWarning, match=f"stale: .*{cause}"):
        assert load_index(shard_of(path), Framing()) is None
    assert cause in index_fault(shard_of(path), Framing()).cause


def test_index_of_a_file_rewritten_to_the_same_size_is_stale(path):
    write_index(path)
    write_numbered(path, reversed(range(10)))
    result = tfr("-f", "--skip", 4, path)
    assert (result.status, printed(result)) == (0, [5, 4, 3, 2, 1, 0])
    assert "stale" in result.err


def test_full_check_finds_what_a_sample_of_headers_misses(tmp_path):
    path = write_numbered(tmp_path / "data", range(1000))
    write_index(path)
    assert index_fault(shard_of(path), Framing()) is None
    write_numbered(path, [0, 2, 1, *range(3, 1000)])
    assert "record 1 disagrees" in index_fault(shard_of(path), Framing()).cause


def test_damage_to_the_file_does_not_make_its_index_a_fault(path):
    write_index(path)
    flip(path, places(path)[4][0] + 9)
    assert index_fault(shard_of(path), Framing()) is None


def test_skip_starts_at_the_indexed_record_of_a_later_file(tmp_path):
    write_shards(tmp_path, [5, 0, 6, 2])
    for path in list(tmp_path.iterdir()):
        write_index(path)
    parts, left = seek([Part(shard) for shard in find_inputs(tmp_path).shards], 7, Framing())
    assert (len(parts), left) == (2, 0)
    assert (parts[0].offset, parts[0].number) == (places(tmp_path / "part-2")[2][0], 2)
    assert printed(tfr("-f", "--skip", 7, tmp_path)) == list(range(7, 13))
    assert printed(tfr("-f", "--skip", 13, tmp_path)) == []


def test_skip_counts_only_intact_records_when_damage_is_skipped(path):
    write_index(path)
    flip(path, places(path)[2][0] + 14)
    assert printed(tfr("-f", "--skip-damaged", "--skip", 5, path)) == [6, 7, 8, 9]


def test_skip_passes_over_tfds_shards_by_their_listed_lengths(tmp_path):
    write_tfds(tmp_path, None, [{"id": [number]} for number in range(12)], shards=3)
    parts = [Part(shard) for shard in find_inputs(tmp_path, split="train[1:]").shards]
    assert seek(parts, 8, Framing()) == (parts[2:], 1)


def test_skip_without_an_index_does_not_import_numpy(path):
    program = (
        "import sys; from tfrkit._cli import main; sys.argv[1:1] = ['--skip', '9']\n"
        "try: main()\nfinally: print('numpy' in sys.modules)"
    )
    done = subprocess.run([sys.executable, "-c", program, path], capture_output=True, text=True)
    assert done.stdout.splitlines()[1:] == ["False"]


def test_walking_finds_records_of_every_size(tmp_path):
    sizes = [0, 5, 70_000, 3, (1 << 20) - 70_100, 2 << 20, 100_000, 0, *[1] * 70_000]
    path = write_records(tmp_path / "data", [bytes(size) for size in sizes])
    bounds = walk_headers(shard_of(path).file, check_crc=True).tolist()
    assert bounds == [*(offset for offset, _ in places(path)), path.stat().st_size]
