"""Parse specs, and shaping values by them."""

from tfrkit._native import BadRecord


class BadImageRecord(BadRecord):
    """Raised with `(index, cause)`: an image in the record at that index does not decode."""
