import pytest

from support.in_process import tfr
from support.messages import FLOAT, constant, floats, node, tensor
from support.records import field, write_bytes


@pytest.fixture
def graph(tmp_path):
    nodes = constant("c", tensor(FLOAT, [2], floats(5, 1))) + node("i", "Identity", field(3, b"c"))
    return write_bytes(tmp_path / "frozen.pb", nodes)


def test_constants_are_decoded(graph):
    (line,) = tfr(graph).lines
    decoded = {"dtype": "float32", "shape": [2], "values": [1, 1]}
    assert line["node"][0]["attr"] == {"value": {"tensor": decoded}}


def test_flat_graph_is_one_line_a_node(graph):
    assert tfr("--flat", "--tensors", graph).lines == [
        {"name": "c", "op": "Const", "attr": {"value": {"tensor": [1, 1]}}},
        {"name": "i", "op": "Identity", "input": ["c"]},
    ]
