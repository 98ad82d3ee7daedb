"""Lengths, batches of TFDS items, bad images and buckets."""

import gzip
import json
from collections import Counter
from itertools import islice

import numpy as np
import pytest

import tfrkit
from tfrkit._dataset.epoch import feeds
from tfrkit._dataset.epoch.permutation import Permutation
from tfrkit._storage.remote.reading import RemoteFile

from support import needs, tfds
from support.examples import write_examples
from support.in_process import tfr
from support.numbered import ids, write_numbered, write_shards
from support.stores import s3
from support.tfds import write_robot, write_tfds

__all__ = ["s3"]
torch = needs.module("torch")
RecordStream = needs.module("tfrkit.torch").RecordStream
IMAGE = "steps/observation/image"
KEYS = {IMAGE: [-1, 0], "steps/action": 0, "steps/instruction": 0}
LENGTHS = [9, 0, 14, 5, 11, 8]
STEPS = [(episode, time) for episode, length in enumerate(LENGTHS) for time in range(length)]
ID = {"id": tfrkit.FixedLenFeature([], "int64")}


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return write_robot(tmp_path_factory.mktemp("robot"), LENGTHS, shards=2)


@pytest.fixture
def samples(folder):
    return tfrkit.tfds.open(folder).samples(KEYS)


def steps_of(items):
    return [tuple(pair) for item in items for pair in item["action"].reshape(-1, 2).int().tolist()]


def ranks(source, count, **options):
    return [RecordStream(source, rank=rank, world_size=count, **options) for rank in range(count)]


def loaded(stream, workers):
    return list(torch.utils.data.DataLoader(stream, batch_size=None, num_workers=workers))


def resumed(make, taken):
    stream = make()
    first = list(islice(stream, taken))
    again = make()
    again.load_state_dict(json.loads(json.dumps(stream.state_dict())))
    return first + list(again)


def test_batch_holds_the_items_stacked(samples):
    batches = list(RecordStream(samples, batch_size=10, shuffle=True))
    assert [len(batch["action"]) for batch in batches] == [10, 10, 10, 10, 7]
    assert sorted(steps_of(batches)) == STEPS != steps_of(batches)
    for batch in batches:
        for at, step in enumerate(steps_of([batch])):
            item = samples[STEPS.index(step)]
            assert np.array_equal(batch["observation"]["image"][at], item["observation"]["image"])
            assert batch["mask"]["observation"]["image"][at].tolist() == [step[1] > 0, True]
            assert batch["instruction"][at] == item["instruction"]


def test_ragged_features_are_batched_as_ragged(tmp_path):
    declared = {"a": tfds.sequence(tfds.sequence(tfds.tensor("int8")))}
    rows = [
        {"a/ragged_flat_values": [1, 2, 3], "a/ragged_row_lengths_0": each}
        for each in ([1, 2], [3])
    ]
    (batch,) = RecordStream(tfrkit.tfds.open(write_tfds(tmp_path, declared, rows)), batch_size=2)
    assert batch["a"].to_list() == [[[1], [2, 3]], [[1, 2, 3]]]


def test_items_that_cannot_be_one_batch_are_named(folder, samples):
    with pytest.raises(tfrkit.Error, match="'steps/action' is float32 .0, 2. in one item"):
        list(RecordStream(tfrkit.tfds.open(folder, select="steps/action"), batch_size=2))
    other = tfrkit.tfds.open(folder, image_size=(4, 4)).samples(KEYS)
    with pytest.raises(tfrkit.Error, match="'observation/image'.*image_size"):
        list(RecordStream([(samples, 1), (other, 1)], batch_size=32))


@pytest.mark.parametrize("options", [{}, {"even": "pad"}, {"even": "drop"}, {"length": 101}])
def test_len_is_what_each_rank_yields_with_any_workers(samples, options):
    for stream in ranks([(samples, 3), (samples[:5], 1)], 2, batch_size=4, shuffle=True, **options):
        assert len(stream) == len(loaded(stream, 0)) == len(loaded(stream, 2))


def test_len_of_a_loader_that_makes_the_batches_holds(tmp_path):
    stream = RecordStream(write_shards(tmp_path, [150, 150]), spec=ID)
    loader = torch.utils.data.DataLoader(stream, batch_size=32, num_workers=3)
    assert len(loader) == sum(1 for _ in loader) == 10


def test_persistent_workers_deal_alike_whatever_they_have_counted(tmp_path):
    stream = RecordStream(write_shards(tmp_path, [150, 150]), spec=ID, batch_size=32)
    loader = torch.utils.data.DataLoader(stream, None, num_workers=3, persistent_workers=True)
    assert [sorted(ids(loader)) for _ in range(2)] == [list(range(300))] * 2


def test_len_of_files_that_were_not_counted(tmp_path):
    seen = []
    for stream in ranks(
        write_shards(tmp_path, [30, 0, 17, 54]), 2, spec=ID, batch_size=4, shuffle=True
    ):
        stream.set_epoch(3)
        length, batches = len(stream), loaded(stream, 2)
        assert length == len(batches) == len(list(stream))
        seen += ids(batches)
    assert sorted(seen) == list(range(101))


@pytest.mark.parametrize("passes", [1, 2, 3])
@pytest.mark.parametrize("shuffle", [False, True])
def test_length_of_whole_passes_gives_each_record_that_often(tmp_path, samples, passes, shuffle):
    options = {"length": 47 * passes, "shuffle": shuffle}
    found = [step for stream in ranks(samples, 3, **options) for step in steps_of(stream)]
    assert Counter(found) == dict.fromkeys(STEPS, passes)
    files = ranks(write_shards(tmp_path, [40, 7]), 3, **options)
    assert Counter(ids(row for stream in files for row in stream)) == dict.fromkeys(
        range(47), passes
    )


def test_weights_hold_to_the_end_of_an_epoch(tmp_path):
    sources = [
        write_numbered(tmp_path / str(first), range(first, first + 100)) for first in (0, 100)
    ]
    stream = RecordStream(
        list(zip(sources, [9, 1], strict=True)), spec=ID, batch_size=50, shuffle=True, length=20_000
    )
    found = np.array(ids(stream))
    assert len(found) == 20_000
    assert 0.88 < (found[-2000:] < 100).mean() < 0.92
    first, second = found[found < 100][:200].reshape(2, 100).tolist()
    assert sorted(first) == sorted(second) == list(range(100))
    assert first != second


def test_source_with_fewer_records_than_readers_reaches_them_all(tmp_path):
    path = write_numbered(tmp_path / "one", range(1))
    assert [ids(stream) for stream in ranks(path, 5, length=15)] == [[0] * 3] * 5
    with pytest.raises(tfrkit.Error, match="is empty"):
        list(RecordStream(write_numbered(tmp_path / "none", []), length=1))


@pytest.mark.parametrize("taken", [1, 7, 24])
def test_stream_with_a_length_resumes_exactly(samples, taken):
    def make():
        return RecordStream([(samples, 1), (samples[:5], 2)], batch_size=4, shuffle=True, length=99)

    assert steps_of(resumed(make, taken)) == steps_of(make())


@pytest.mark.parametrize("count", [1, 2, 5, 1000, 4097])
def test_computed_order_holds_each_index_once(count):
    order = Permutation(count, np.random.RandomState(count))[np.arange(count)]
    assert sorted(order.tolist()) == list(range(count))
    assert count < 1000 or abs(np.corrcoef(order, np.arange(count))[0, 1]) < 0.1


def test_long_source_is_shuffled_without_listing_it(samples, monkeypatch):
    class Numbers:
        def __len__(self):
            return 10**11

        def __getitems__(self, indices):
            return indices

    assert 0.3e11 < np.mean(list(islice(RecordStream(Numbers(), shuffle=True), 200))) < 0.7e11
    monkeypatch.setattr(feeds, "_MOST_LISTED", 0)
    assert (
        sorted(step for each in ranks(samples, 3, shuffle=True) for step in steps_of(each)) == STEPS
    )


@pytest.fixture(params=["tfds", "files"])
def spoiled(request, tmp_path):
    """A source of 20 items with ids, of which 4 and 5 have a cut image, and its spec."""
    picture = tfds.encoded(np.zeros((8, 8, 3), np.uint8), "JPEG")
    rows = [{"id": [at], "image": [picture[:-9] if at in (4, 5) else picture]} for at in range(20)]
    if request.param == "tfds":
        write_tfds(tmp_path, {"id": tfds.tensor("int64"), "image": tfds.image(8, 8, 3)}, rows)
        return tfrkit.tfds.open(tmp_path, on_bad_image="skip"), None
    dataset = tfrkit.open(write_examples(tmp_path / "data", rows), on_bad_image="skip")
    return dataset, ID | {"image": tfrkit.ImageFeature((4, 4))}


SOUND = [at for at in range(20) if at not in (4, 5)]


@pytest.mark.parametrize("size", [None, 2, 8])
def test_bad_images_are_left_out_and_the_stream_resumes(spoiled, size):
    def make():
        return RecordStream(spoiled[0], spec=spoiled[1], batch_size=size)

    with pytest.warns(tfrkit.DamageWarning, match="record [45]"):
        assert ids(make()) == SOUND
    assert all(ids(resumed(make, taken)) == SOUND for taken in (1, 2, 3))


@pytest.mark.filterwarnings("ignore::tfrkit.DamageWarning")
@pytest.mark.parametrize("size", [None, 2, 4])
@pytest.mark.parametrize("options", [{"even": "pad"}, {"even": "drop"}, {"length": 20}])
def test_ranks_stay_in_step_around_bad_images(spoiled, size, options):
    streams = ranks(spoiled[0], 2, spec=spoiled[1], batch_size=size, **options)
    found = list(map(list, streams))
    assert len(found[0]) == len(found[1]) == len(streams[0])
    assert set(ids(found[0] + found[1])) == set(SOUND)


def test_parse_leaves_a_bad_image_out_only_when_asked(tmp_path):
    picture = tfds.encoded(np.zeros((8, 8, 3), np.uint8), "JPEG")
    rows = [{"id": [at], "image": [picture[:-9] if at == 500 else picture]} for at in range(1000)]
    path, spec = write_examples(tmp_path / "data", rows), ID | {"image": tfrkit.ImageFeature()}
    with pytest.raises(tfrkit.Error, match=r"(?s)record 500.*'image'.*on_bad_image"):
        list(tfrkit.open(path).parse(spec, 64))
    with pytest.warns(tfrkit.DamageWarning):
        assert ids(tfrkit.open(path, on_bad_image="skip").parse(spec, 64)) == [
            at for at in range(1000) if at != 500
        ]


@pytest.fixture
def requests(monkeypatch):
    made, fetch = [], RemoteFile._fetch
    monkeypatch.setattr(RemoteFile, "_fetch", lambda *all: made.append(all[0].name) or fetch(*all))
    return made


@pytest.mark.parametrize("indexed", [False, True])
def test_samples_from_a_bucket_come_in_blocks(tmp_path, s3, requests, monkeypatch, indexed):
    write_robot(tmp_path, LENGTHS, shards=2)
    if indexed:
        tfr("index", tmp_path)
    for file in tmp_path.iterdir():
        s3.put(f"robot/{file.name}", file.read_bytes())
    monkeypatch.setattr("tfrkit.tfds._episodes._BLOCK_BYTES", 1)
    samples = tfrkit.tfds.open(s3.url("robot")).samples(KEYS)

    def make(**options):
        return RecordStream(samples, batch_size=4, shuffle=True, shuffle_buffer=9000, **options)

    stream = make()
    requests.clear()
    found = steps_of(stream)
    assert sorted(found) == STEPS != found
    assert len(requests) == 5
    assert steps_of(resumed(make, 5)) == found
    assert (
        sorted(step for rank in range(3) for step in steps_of(make(rank=rank, world_size=3)))
        == STEPS
    )
    assert sorted(steps_of(RecordStream(samples[3:40:2], shuffle=True))) == STEPS[3:40:2]
    assert Counter(steps_of(make(length=94))) == dict.fromkeys(STEPS, 2)


def test_listing_a_stream_reads_a_bucket_once(tmp_path, s3, requests):
    s3.put("data", gzip.compress(write_numbered(tmp_path / "data", range(50)).read_bytes()))
    stream = RecordStream(s3.url("data"))
    requests.clear()
    assert ids(list(stream)) == list(range(50))
    assert len(requests) == 1
    with pytest.raises(TypeError, match="tfr index"):
        len(stream)
    assert len(RecordStream(s3.url("data"), length=70)) == 70
