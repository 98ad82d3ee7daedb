"""Reads a dataset to its end, whatever happens on the way."""

import warnings

import pytest

import tfrkit


def until_error(items):
    """What came out before the `tfrkit.Error`, and that error."""
    seen = []
    with pytest.raises(tfrkit.Error) as caught:
        for item in items:
            seen.append(item)
    return seen, caught.value


def skipping(path, **options):
    """The payloads that are left when damage is skipped, and the faults."""
    dataset = tfrkit.open(path, on_damage="skip", **options)
    with warnings.catch_warnings(record=True) as told:
        warnings.simplefilter("always")
        payloads = list(dataset.payloads())
    assert bool(dataset.damage) == any(each.category is tfrkit.DamageWarning for each in told)
    return payloads, dataset.damage


def flipped(data, position, mask=0xFF):
    return overwritten(data, position, bytes([data[position] ^ mask]))


def overwritten(data, position, patch):
    return data[:position] + patch + data[position + len(patch) :]
