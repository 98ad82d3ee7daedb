import pyarrow as pa
import pytest

import tfrkit

from support.examples import example
from support.in_process import tfr
from support.messages import example_list, float_tensor
from support.records import write_records


@pytest.fixture
def lists(tmp_path):
    documents = [example({"rank": [1]}), example({"t": [float_tensor([1], 2), "line\u2028"]})]
    payloads = [example_list(documents, example({"query": ["q"]})), example_list(documents[:1])]
    return write_records(tmp_path / "lists", payloads)


def test_examples_print_as_they_do_in_a_file_of_examples(lists):
    rank = {"features": {"feature": {"rank": {"int64List": {"value": [1]}}}}}
    assert tfr(lists).lines[1] == {"examples": [rank]}
    assert tfr("--flat", "--tensors", lists).lines == [
        {"examples": [{"rank": [1]}, {"t": [[2.0], "line\u2028"]}], "context": {"query": ["q"]}},
        {"examples": [{"rank": [1]}]},
    ]


def test_selection_picks_the_context(lists):
    assert tfr("--flat", "--select", "context", lists).lines == [{"context": {"query": ["q"]}}, {}]
    assert pa.table(tfrkit.open(lists, select="context")).column_names == ["context"]
