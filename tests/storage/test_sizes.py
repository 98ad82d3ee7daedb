import pytest

import tfrkit
from tfrkit._storage.sizes import parse_size


@pytest.mark.parametrize(
    ("given", "size"),
    [(4096, 4096), ("10", 10), ("2k", 2048), ("256M", 2**28), ("1.5 GB", 3 << 29), ("1MiB", 2**20)],
)
def test_units_are_powers_of_1024(given, size):
    assert parse_size("memory", given) == size


@pytest.mark.parametrize("given", [0, -1, "", "M", "1X", "0.1", "1,5G", True, None, float("inf")])
def test_anything_else_is_refused_by_name(given):
    with pytest.raises(tfrkit.Error, match="memory must be a size"):
        parse_size("memory", given)
