import numpy as np
import pytest

import tfrkit
from tfrkit._dataset.options import Options
from tfrkit._dataset.reader import open_reader
from tfrkit.tfds._declared import declared

from support import tfds


@pytest.mark.parametrize("dtype", ["complex64", "complex128"])
def test_complex_tensor_is_read_from_its_bytes(tmp_path, dtype):
    values = np.array([1 + 2j, -0.5j], dtype)
    features = {"z": tfds.tensor(dtype, 2, encoding="bytes")}
    (item,) = tfrkit.tfds.open(tfds.write_tfds(tmp_path, features, [{"z": [values.tobytes()]}]))
    assert (item["z"].dtype, item["z"].tolist()) == (dtype, values.tolist())


@pytest.mark.parametrize(
    ("node", "cause"),
    [
        (tfds.tensor("float8_e5m2"), "float8_e5m2"),
        (tfds.tensor("int64", encoding="lz4"), "lz4"),
        (tfds.image(4, 4, 7), "7 channels"),
        (tfds.sequence({"inner": tfds.tensor("int64", -2)}), "not a dimension"),
        ({"pythonClassName": None}, "unreadable"),
    ],
)
def test_feature_that_cannot_be_read_comes_as_stored_beside_the_others(tmp_path, node, cause):
    features = {"id": tfds.tensor("int32"), "odd": node}
    folder = tfds.write_tfds(tmp_path, features, [{"id": [7]}])
    with pytest.warns(UserWarning, match=f"'odd.*{cause}"):
        assert tfds.plain(tfrkit.tfds.open(folder)[0]) == {"id": 7}


def test_empty_dict_is_declared_apart_from_the_features_that_hold_values(tmp_path):
    features = {"id": tfds.tensor("int32"), "meta": {"nothing": {}}}
    found = declared(open_reader(tfds.write_tfds(tmp_path, features, []), Options()).inputs)
    assert [leaf.key for leaf in found.leaves] == ["id"]
    assert [leaf.key for leaf in found.empty_dicts] == ["meta/nothing"]
