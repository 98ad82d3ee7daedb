"""The core's globs, against those of Python and of the C library."""

import ctypes
import platform
from fnmatch import fnmatchcase

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tfrkit._native import Selection

CLASSES = "alnum alpha blank cntrl digit graph lower print punct space upper xdigit"


def joined(*pieces):
    return st.lists(st.sampled_from(pieces), max_size=5).map("".join)


@settings(max_examples=500)
@given(
    joined(*"ab**?é語/\\\0]", "[ab]", "[!a]", "[a-é]", "[]a]", "[!]]", "[a-]", "[[]", "[é-語]"),
    st.lists(joined(*"aabé語/\\\0[]-"), min_size=5),
)
def test_a_glob_matches_as_in_python(pattern, names):
    selection = Selection([pattern])
    for name in names:
        assert selection.matches(name) == (name == pattern or fnmatchcase(name, pattern))


@pytest.mark.skipif(platform.libc_ver()[0] != "glibc", reason="compares with glibc")
def test_sets_match_as_in_the_c_library():
    fnmatch, no_escape = ctypes.CDLL(None).fnmatch, 2
    patterns = [f"[{sign}[:{name}:]_]" for name in CLASSES.split() for sign in ("", "!", "^")]
    names = [*map(chr, range(1, 128)), "[a", "[]", "[!a"]
    for pattern in [*patterns, "[z-a]", "[--0]", "[a-c-e]", "[*", "[]*", "[!?"]:
        expected = [
            name for name in names if not fnmatch(pattern.encode(), name.encode(), no_escape)
        ]
        assert list(filter(Selection([pattern]).matches, names)) == expected, pattern
