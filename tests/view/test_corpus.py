"""Every kind of real dataset, through the viewer's own code with no server."""

import json

import pytest

import tfrkit
from tfrkit._dataset.options import Options
from tfrkit._view.details import details
from tfrkit._view.pages import page
from tfrkit._view.served import ServedDataset

from support import needs

FILES = [
    row["path"]
    for row in needs.manifest()
    if row["path"].suffix not in (".json", ".idx") and "array_record" not in row["path"].name
]


@pytest.mark.filterwarnings("ignore:these records are protobuf messages")
@pytest.mark.parametrize("path", FILES, ids=lambda path: path.name)
def test_the_first_records_are_shown_in_brief_and_in_full(path):
    with ServedDataset([str(path)], Options()) as served:
        split = served.split(None)
        cards = page(split, 0, 3, None)["records"]
        assert len(cards) == min(3, tfrkit.open(path).count())
        for card in cards:
            shown = details(split.record(card["number"]))
            assert shown["features"]
            assert json.loads(json.dumps(shown, allow_nan=False))["error"] is None
