import pytest

from support.tables import rows_from

pd = pytest.importorskip("pandas")


@pytest.fixture
def read(tmp_path):
    def rows_and_messages(index, **options):
        pd.DataFrame({"x": [1, 2, 3]}, index).to_parquet(tmp_path / "t.parquet")
        return rows_from(tmp_path / "t.parquet", **options)

    return rows_and_messages


def test_row_numbers_are_no_feature(read):
    assert read([7, 3, 4]) == ([{"x": [1]}, {"x": [2]}, {"x": [3]}], [])


def test_other_labels_are_left_out_with_a_message(read):
    rows, [message] = read(["a", "b", "c"])
    assert rows[0] == {"x": [1]}
    assert "index of pandas" in message


def test_an_index_that_is_named_or_selected_is_kept(read):
    assert read(pd.Index([7, 3, 4], name="id"))[0][0] == {"id": [7], "x": [1]}
    assert read([7, 3, 4], select="__index_level_0__")[0][0] == {"__index_level_0__": [7]}
