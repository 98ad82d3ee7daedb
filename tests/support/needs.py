"""What a test needs from outside. Without it the test is skipped; in CI it fails."""

import csv
import importlib
import os
from pathlib import Path

import pytest


def missing(reason):
    if os.environ.get("TFRKIT_REQUIRE_ALL"):
        pytest.fail(reason, pytrace=False)
    pytest.skip(reason, allow_module_level=True)


def module(name):
    try:
        return importlib.import_module(name)
    except ImportError as error:
        missing(f"{name} cannot be imported: {error}")


def corpus():
    if not os.environ.get("TFRKIT_CORPUS"):
        missing("TFRKIT_CORPUS is not set")
    return Path(os.environ["TFRKIT_CORPUS"])


def manifest():
    """The corpus's files, each a dict of the manifest's columns with `path` made whole."""
    with (corpus() / "MANIFEST.tsv").open() as file:
        rows = csv.DictReader(file, delimiter="\t", quoting=csv.QUOTE_NONE)
        return [row | {"path": corpus() / row["path"]} for row in rows]
