"""The manual is whole, and its examples run."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import tfrkit
from tfrkit._cli.group import COMMANDS, tfr

from support import needs, posix
from support.command import TFR

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
each_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)

# Runs a page's blocks in order, in a process of its own. Python blocks share their variables.
RUNNER = """
import subprocess, sys
for language, code in zip(sys.argv[1::2], sys.argv[2::2]):
    if language == "python":
        exec(code)
    else:
        subprocess.run(["bash", "-ec", code], check=True)
"""


def blocks(page):
    return re.findall(
        r"^```(python|sh)\n(.*?)^```", page.read_text("utf-8"), re.MULTILINE | re.DOTALL
    )


@posix.shell
@pytest.mark.parametrize("page", list(filter(blocks, PAGES)), ids=lambda page: page.name)
def test_examples_run(page, tmp_path):
    code = [part for block in blocks(page) for part in block]
    for optional in ("torch", "polars", "pandas", "grain", "pyspark"):
        if any(re.search(rf"\b{optional}\b", part) for part in code):
            needs.module(optional)
    shutil.copytree(ROOT / "examples", tmp_path / "examples")
    environment = os.environ | {"PATH": f"{Path(TFR).parent}{os.pathsep}{os.environ['PATH']}"}
    done = subprocess.run(
        [sys.executable, "-c", RUNNER, *code], cwd=tmp_path, env=environment, capture_output=True
    )
    assert done.returncode == 0, done.stderr.decode()


@each_page
def test_links_lead_somewhere(page):
    for target, anchor in re.findall(
        r"\]\((?!http)([^)#\s]*)#?([^)\s]*)\)", page.read_text("utf-8")
    ):
        linked = page.parent / target if target else page
        assert linked.exists(), target
        if anchor:
            headings = re.findall(r"^#+ (.*)", linked.read_text("utf-8").lower(), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", each).replace(" ", "-") for each in headings]


def test_pages_that_the_code_names_exist():
    files = [
        file
        for folder in ("src", "native", "scripts", "examples", "benchmarks", "tests")
        for file in (ROOT / folder).rglob("*")
        if file.suffix in (".py", ".cc", ".h", ".js", ".html")
    ]
    named = {name for file in files for name in re.findall(rb"docs/[\w-]+\.md", file.read_bytes())}
    assert named
    assert [name for name in named if not (ROOT / name.decode()).exists()] == []


def test_readme_lists_every_page():
    readme = PAGES[0].read_text("utf-8")
    assert [page.name for page in PAGES[1:] if f"docs/{page.name}" not in readme] == []


@pytest.mark.parametrize("name", COMMANDS)
def test_command_reference_has_every_flag(name):
    reference = (ROOT / "docs/commands.md").read_text("utf-8")
    sections = dict(re.findall(r"^## (.*)\n((?:(?!^## ).*\n)*)", reference, re.MULTILINE))
    told = sections[f"tfr {name}"] + sections["Options for reading"] + sections["Outputs"]
    command = tfr.get_command(None, name)
    flags = [flag for each in command.params for flag in each.opts + each.secondary_opts]
    assert [flag for flag in flags if flag.startswith("-") and flag not in told] == []
    assert f"Example: tfr {name}" in command.help


def test_python_reference_has_every_name():
    reference = (ROOT / "docs/python.md").read_text("utf-8")
    assert [name for name in dir(tfrkit) if name not in reference] == []


def test_sample_is_what_its_script_writes(tmp_path):
    subprocess.run([sys.executable, ROOT / "examples/make_rides.py", tmp_path / "out"], check=True)
    assert (tmp_path / "out").read_bytes() == (ROOT / "examples/rides.tfrecord").read_bytes()
