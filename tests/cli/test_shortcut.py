from hypothesis import given
from hypothesis import strategies as st

from tfrkit._cli.cat import command
from tfrkit._cli.shortcut import plain_line

WORDS = ["-f", "--flat", "-c", "-n", "3", "-3", "x", "count", "-", "--", "--skip", "", "٣"]


def parsed_by_click(line):
    return command.make_context("cat", list(line)).params


@given(st.lists(st.sampled_from(WORDS), max_size=5))
def test_a_line_that_the_shortcut_takes_means_the_same_to_click(line):
    if taken := plain_line(line):
        assert parsed_by_click(line) == parsed_by_click(["x"]) | taken._asdict()


def test_the_usual_line_takes_the_shortcut_and_a_command_does_not():
    assert plain_line(["-f", "-n", "1", "a", "b"]) == (["a", "b"], True, 1)
    assert plain_line(["count", "a"]) is None
