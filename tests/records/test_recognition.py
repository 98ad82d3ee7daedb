import subprocess
import sys

import pytest

import tfrkit
from tfrkit._dataset.options import Options
from tfrkit._dataset.reader import open_reader
from tfrkit._native import Chunk
from tfrkit._records.base import Printing
from tfrkit._records.recognition import fitting_name

from support import messages, needs
from support.examples import example, sequence_example
from support.in_process import tfr
from support.messages import double, example_list, float_tensor, node, number, single
from support.records import field, write_records

EXAMPLE = example({"a": [1]})
SAMPLES = {
    "example": EXAMPLE,
    "sequence_example": sequence_example({}, {"steps": [[1], [2]]}),
    "example_list": example_list([EXAMPLE, EXAMPLE], EXAMPLE),
    "prediction_log": messages.predict_log({"x": float_tensor([1], 1)}),
    "event": messages.event(1, ("loss", single(2, 0.5))),
    "tensor": float_tensor([1], 1),
    "graph": messages.constant("c", float_tensor([1], 1)),
    "fields": number(1, 5) + field(20, b"text"),
    "raw": b"\xff\xd8\xff",
}


@pytest.mark.parametrize("name", SAMPLES)
def test_each_type_is_recognised(name):
    assert fitting_name(Chunk([SAMPLES[name]] * 2)) == name


@pytest.mark.parametrize(
    ("payloads", "name"),
    [
        ([example_list([EXAMPLE])], "example_list"),
        ([example_list([], EXAMPLE)], "example_list"),
        ([EXAMPLE, SAMPLES["sequence_example"]], "sequence_example"),
        ([sequence_example({}, {"": [[b""]]})], "sequence_example"),
        ([field(2, field(1, field(2, field(1, field(1, EXAMPLE)))))], "prediction_log"),
        ([b"", b""], "example"),
        ([messages.FIRST_EVENT], "event"),
        ([messages.tensor(messages.FLOAT, [2**40])], "tensor"),
        ([number(1, 1)], "fields"),
        ([number(1, 1) + field(4, b"name")], "fields"),
        ([number(2, 7)], "fields"),
        ([double(1, 1.6e9) + number(2, 7) + field(3, b"name")], "fields"),
        ([double(1, 1.6e9) + field(4, b"name")], "fields"),
        ([node("key", "value")], "fields"),
        ([field(6, b"")], "fields"),
        ([example({"a\tb": None})], "fields"),
        ([field(1, b"a string that is long enough to look like text")], "fields"),
        ([b"hi", b"p1"], "raw"),
        ([b"abcd"], "raw"),
    ],
)
def test_look_alikes_are_told_apart_by_meaning(payloads, name):
    assert fitting_name(Chunk(payloads)) == name


@pytest.mark.parametrize("name", list(SAMPLES)[2:])
def test_every_type_has_text_rows_and_columns(tmp_path, name):
    path = write_records(tmp_path / "data", [SAMPLES[name]] * 2)
    first, second, rest = tfr("--format", "text", path).out.split("\n\n")
    assert (first, rest) == (second, "")
    assert ": " in first
    dataset = tfrkit.open(path, record=name)
    assert [bool(row) for row in dataset] == [True, True]
    (batch,) = dataset.batches()
    batch.validate(full=True)
    assert (batch.num_rows, batch.schema.names) == (2, sorted(batch.schema.names))


@pytest.mark.parametrize("name", [name for name in list(SAMPLES)[2:] if name != "fields"])
def test_selection_that_matches_nothing_keeps_the_rows(tmp_path, name):
    path = write_records(tmp_path / "data", [SAMPLES[name]])
    with pytest.warns(UserWarning, match="matched nothing"):
        assert list(tfrkit.open(path, select="nothing")) == [{}]
    with pytest.warns(UserWarning, match="matched nothing"):
        (batch,) = tfrkit.open(path, select="nothing").batches()
    assert batch.shape == (1, 0)


@pytest.mark.parametrize("name", ["two\nlines", "\nfirst", "tab\t", "\0", "del\x7f", "a\nbcdefgh"])
def test_name_with_a_control_character_is_still_a_name(tmp_path, name):
    plain = write_records(tmp_path / "plain", [example({name: [1]})] * 3)
    assert tfr("--flat", plain).lines == [{name: [1]}] * 3
    lists = write_records(tmp_path / "lists", [sequence_example({name: [1]}, {name: [[2]]})] * 3)
    expected = {"context": {name: [1]}, "feature_lists": {name: [[2]]}}
    assert tfr("--flat", lists).lines == [expected] * 3


def test_key_that_is_a_message_is_not_a_name():
    request = field(1, field(1, b"model")) + field(2, field(1, field(1, EXAMPLE)))
    assert fitting_name(Chunk([field(2, field(1, request))])) == "prediction_log"


def test_unknown_message_says_once_how_to_get_names(tmp_path):
    result = tfr(*(write_records(tmp_path / name, [SAMPLES["fields"]]) for name in "ab"))
    assert (result.status, result.lines) == (0, [{"1": [5], "20": ["text"]}] * 2)
    assert result.err.count("--proto") == 1


def test_record_that_spoils_a_type_is_named(tmp_path):
    path = write_records(tmp_path / "data", [EXAMPLE, EXAMPLE, b"\xff"])
    with pytest.warns(UserWarning, match="record 2 at byte .* read as example.* as raw"):
        assert list(tfrkit.open(path))[2] == {"payload": b"\xff"}


def test_later_record_of_another_type_is_an_error_that_names_it(tmp_path):
    first = write_records(tmp_path / "a", [SAMPLES["event"]])
    result = tfr(first, write_records(tmp_path / "b", [SAMPLES["prediction_log"]]))
    assert (result.status, len(result.lines)) == (1, 1)
    assert "-r prediction_log" in result.err


def test_named_type_reports_unknown_fields_once(tmp_path):
    path = write_records(tmp_path / "data", [SAMPLES["event"] + number(99, 1)] * 3)
    result = tfr("-r", "event", path)
    assert [line["step"] for line in result.lines] == ["1"] * 3
    assert result.err.count("record 0") == result.err.count("\n") == 1


def test_recognising_examples_imports_no_other_type():
    program = (
        "import sys; from tfrkit._native import Chunk; from tfrkit._records import recognition;"
        f"recognition.recognise(Chunk([{EXAMPLE!r}]), None); print(*sys.modules)"
    )
    modules = subprocess.check_output([sys.executable, "-c", program], text=True).split()
    assert not {"numpy", "google.protobuf", "tfrkit._records.message"} & set(modules)


@pytest.mark.filterwarnings("ignore:these records are protobuf messages")
def test_corpus_opens_as_the_manifest_says():
    names = {
        "Example": "example",
        "SequenceExample": "sequence_example",
        "ExampleListWithContext": "example_list",
        "PredictionLog": "prediction_log",
        "Event": "event",
        "GraphDef": "graph",
        "DataHeader+DataSample": "paddle",
        "deepvariant.CallVariantsOutput": "fields",
        "raw": "raw",
    }
    files = [
        file
        for file in needs.manifest()
        if file["record_type"] in names and "array_record" not in file["path"].name
    ]
    assert {file["record_type"] for file in files} == set(names)
    for file in files:
        reader = open_reader(file["path"], Options())
        printed = b"".join(reader.decode(lambda kind, chunk: kind.lines(chunk, Printing())))
        assert reader.record_type().name == names[file["record_type"]], file
        assert printed.count(b"\n") == int(file["record_count"]), file
