import json
from itertools import islice

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import tfrkit

from support import needs
from support.numbered import ids, write_numbered, write_shards

torch = needs.module("torch")
RecordStream = tfrkit.torch.RecordStream

BATCHING = {"spec": {"id": tfrkit.FixedLenFeature([], "int64")}, "batch_size": 4}


@pytest.fixture(scope="module")
def sources(tmp_path_factory):
    shards = write_shards(tmp_path_factory.mktemp("set"), [20, 0, 31, 5, 9, 15])
    packed = write_numbered(tmp_path_factory.mktemp("gz") / "data", range(100, 140), compress=True)
    return {
        "shards": shards,
        "gzip": packed,
        "mix": [(shards, 1), (packed, 2)],
        "mix with a sequence": [(tfrkit.open(shards).indexed(), 1), (packed, 2)],
    }


def stateful_loader(stream, **options):
    loaders = needs.module("torchdata.stateful_dataloader")
    return loaders.StatefulDataLoader(stream, batch_size=None, **options)


@settings(max_examples=80)
@given(
    name=st.sampled_from(["shards", "gzip", "mix", "mix with a sequence"]),
    batched=st.booleans(),
    stops=st.lists(st.integers(0, 30), min_size=1, max_size=3),
    options=st.fixed_dictionaries(
        {
            "shuffle": st.booleans(),
            "shuffle_buffer": st.sampled_from([1, 1500, "1M"]),
            "even": st.sampled_from([None, "pad"]),
            "world_size": st.integers(1, 2),
        }
    ),
)
def test_resuming_gives_exactly_what_was_to_come(sources, name, batched, stops, options):
    def make():
        batching = BATCHING if batched and "sequence" not in name else {}
        return RecordStream(sources[name], rank=0, **batching, **options)

    stream, seen = make(), []
    stream.set_epoch(3)
    expected = ids(stream)
    for stop in stops:
        seen += ids(islice(stream, stop))
        state, stream = json.dumps(stream.state_dict()), make()
        stream.load_state_dict(json.loads(state))
    assert seen + ids(stream) == expected


def test_only_the_pass_after_loading_is_resumed(sources):
    stream = RecordStream(sources["shards"])
    ids(islice(stream, 70))
    state = stream.state_dict()
    stream.load_state_dict(state)
    stream.set_epoch(0)
    assert (len(ids(stream)), len(ids(stream))) == (10, 80)
    stream.load_state_dict(state)
    stream.set_epoch(1)
    assert len(ids(stream)) == 80


def test_resuming_does_not_read_the_files_that_are_done(tmp_path):
    stream = RecordStream(write_shards(tmp_path, [50, 3000]))
    ids(islice(stream, 2000))
    stream.load_state_dict(stream.state_dict())
    (tmp_path / "part-0").unlink()
    assert ids(stream) == list(range(2000, 3050))


@pytest.mark.filterwarnings("ignore:.*set_vital")
@pytest.mark.parametrize(
    "workers", [{}, {"num_workers": 2}, {"num_workers": 2, "persistent_workers": True}]
)
@pytest.mark.parametrize("stop", [7, 29])
def test_stateful_loader_resumes_and_goes_on_to_the_next_epoch(sources, workers, stop):
    def begin():
        stream = RecordStream(sources["mix"], shuffle=True, shuffle_buffer=2000, **BATCHING)
        stream.set_epoch(2)
        return stream, stateful_loader(stream, **workers)

    def following(stream, loader):
        stream.set_epoch(3)
        return ids(loader)

    stream, loader = begin()
    batches = iter(loader)
    head = ids(islice(batches, stop))
    state = loader.state_dict()
    rest, later = ids(batches), following(stream, loader)
    assert sorted(head + rest) == sorted(later) == [*range(80), *range(100, 140)]
    stream, loader = begin()
    loader.load_state_dict(state)
    assert (ids(loader), following(stream, loader)) == (rest, later)


@pytest.mark.filterwarnings("ignore:.*set_vital")
@pytest.mark.parametrize(
    "workers", [{}, {"num_workers": 2}, {"num_workers": 2, "persistent_workers": True}]
)
@pytest.mark.parametrize("stop", [8, None])
def test_later_epoch_set_after_loading_a_loader_starts_anew(sources, workers, stop):
    def begin(epoch, state):
        stream = RecordStream(sources["mix"], shuffle=True, **BATCHING)
        loader = stateful_loader(stream, **workers)
        loader.load_state_dict(state)
        stream.set_epoch(epoch)
        return loader

    loader = begin(2, {})
    ids(islice(loader, stop))
    assert ids(begin(3, loader.state_dict())) == ids(begin(3, {}))


@pytest.mark.filterwarnings("ignore:.*set_vital")
@pytest.mark.parametrize("workers", [0, 2])
def test_loader_goes_back_to_a_state_of_an_epoch_that_it_has_left(sources, workers):
    stream = RecordStream(sources["shards"], shuffle=True)
    loader = stateful_loader(stream, num_workers=workers)
    items = iter(loader)
    ids(islice(items, 9))
    state, rest = loader.state_dict(), ids(items)
    stream.set_epoch(1)
    ids(loader)
    loader.load_state_dict(state)
    assert ids(loader) == rest


def test_state_loaded_into_the_stream_overrules_an_epoch_set_before(sources):
    stream = RecordStream(sources["shards"])
    ids(islice(stream, 70))
    state = stream.state_dict()
    stream.set_epoch(1)
    stream.load_state_dict(state)
    assert ids(stream) == list(range(70, 80))


@pytest.mark.filterwarnings("ignore:.*set_vital")
def test_epoch_that_a_spent_loader_skips_is_warned_of(sources):
    stream = RecordStream(sources["shards"], spec=BATCHING["spec"])
    loader = needs.module("torchdata.stateful_dataloader").StatefulDataLoader(stream, 50)
    ids(islice(loader, 2))
    loader.load_state_dict(loader.state_dict())
    stream.set_epoch(1)
    assert ids(loader) == []
    with pytest.warns(UserWarning, match="epoch 1 was not read"):
        stream.set_epoch(2)


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"world_size": 3}, "world_size was 2, and is now 3"),
        ({"rank": 1}, "rank was 0"),
        ({"seed": 1}, "seed was 0"),
        ({"source": "gzip"}, "source's files"),
    ],
)
def test_resuming_another_stream_is_an_error(sources, change, cause):
    def make(source="shards", **options):
        return RecordStream(sources[source], **{"rank": 0, "world_size": 2, **options})

    stream = make()
    next(iter(stream))
    with pytest.raises(tfrkit.Error, match=cause):
        make(**change).load_state_dict(stream.state_dict())


def test_resuming_with_other_workers_is_an_error(sources):
    stream = RecordStream(sources["shards"])
    next(iter(stream))
    stream.load_state_dict(stream.state_dict())
    with pytest.raises(tfrkit.Error, match="num_workers was 0, and is now 2"):
        list(torch.utils.data.DataLoader(stream, num_workers=2))


def test_main_process_does_not_claim_to_know_where_workers_are(sources):
    stream = RecordStream(sources["shards"])
    next(iter(torch.utils.data.DataLoader(stream, num_workers=1)))
    with pytest.raises(tfrkit.Error, match="StatefulDataLoader"):
        stream.state_dict()
    stream.set_epoch(1)
    assert stream.state_dict()["epoch"] == 1


@pytest.mark.parametrize("state", [{}, {"version": 1}, None])
def test_something_that_is_no_state_is_refused(sources, state):
    with pytest.raises(tfrkit.Error, match="state_dict"):
        RecordStream(sources["shards"]).load_state_dict(state)


def test_state_saved_by_the_first_version_resumes_in_the_same_order(tmp_path):
    state = {
        "version": 1,
        "epoch": 0,
        "seat": {"rank": 0, "world_size": 1, "worker": 0, "num_workers": 0},
        "position": {
            "group": 2,
            "size": 16,
            "cursors": [[0, 5, [[0, 0], [0, 0], [0, 0], [0, 0]]]],
            "done": 2,
        },
        "stream": {
            "batch_size": None,
            "shuffle": True,
            "shuffle_buffer": 600,
            "seed": 0,
            "even": None,
            "source": 2582513118,
        },
    }
    stream = RecordStream(write_shards(tmp_path, [6, 6]), shuffle=True, shuffle_buffer=600)
    stream.load_state_dict(state)
    assert ids(stream) == [3, 11, 10, 9, 5]
