import numpy as np
import pytest

import tfrkit

ROWS = tfrkit.Ragged(np.array([1, 2, 3, 4]), np.array([0, 3, 3, 4]))


def test_rows_are_padded_or_cut_to_a_length_with_their_mask():
    values, mask = ROWS.pad(2, -1)
    assert values.tolist() == [[1, 2], [-1, -1], [4, -1]]
    np.testing.assert_array_equal(mask, values > 0, strict=True)


@pytest.mark.parametrize("length", [-1, 1.5, None, "2", (2, 2)])
def test_wrong_length_is_refused(length):
    with pytest.raises(tfrkit.Error, match="length"):
        ROWS.pad(length)
