"""Every public name, signature, flag and JSON key. Each line of the list is there for good.

A signature or a flag that has gained something stands beside the line that it extends. To add to
the list, run this file as a script.
"""

import dataclasses
import importlib
import inspect
import json
import re
import tempfile
from pathlib import Path

import tfrkit
from tfrkit._cli import group

from support import needs
from support.command import tfr
from support.examples import example, sequence_example
from support.records import write_records

LISTED = Path(__file__).with_name("public_surface.txt")
EXAMPLES = Path(__file__).parents[1] / "examples"
RIDES = EXAMPLES / "rides.tfrecord"
PROTOCOLS = (
    "__iter__",
    "__len__",
    "__getitem__",
    "__getitems__",
    "__arrow_c_stream__",
    "__enter__",
)
# Objects whose keys come from the data.
KEYED_BY_NAME = ("features", "feature_lists", "splits", "kinds")


def signature(function):
    parameters = inspect.signature(function).parameters.values()
    bare = [each.replace(annotation=each.empty) for each in parameters if each.name != "self"]
    return str(inspect.Signature(bare))


def members(label, kind):
    ours = [base for base in kind.__mro__ if base.__module__.startswith("tfrkit")]
    names = {name for base in ours for name in (*vars(base), *inspect.get_annotations(base))}
    for name in sorted(names):
        if not name.startswith("_") or name in PROTOCOLS:
            member = getattr(kind, name, None)
            is_method = callable(member) and member.__module__.startswith("tfrkit")
            yield f"{label}.{name}{signature(member) if is_method else ''}"


def importable():
    for name in ("tfrkit", "tfrkit.tfds", "tfrkit.torch", "tfrkit.spark"):
        module = importlib.import_module(name)
        for public in module.__all__:
            label, value = f"{name}.{public}", getattr(module, public)
            is_exception = inspect.isclass(value) and issubclass(value, Exception)
            yield label + ("" if is_exception else signature(value))
            if inspect.isclass(value):
                yield from members(label, value)


def returned(folder):
    """The members of what public functions return."""
    dataset, episodes = tfrkit.open(RIDES), tfrkit.tfds.open(EXAMPLES / "robot_arm", "val")
    other = write_records(folder / "other", [example({"image": [b"\xff\xd8\xff\xe0"]})])
    difference = tfrkit.diff(RIDES, other)
    objects = {
        "open()": dataset,
        "open().schema()": dataset.schema(),
        "open().schema().features[]": dataset.schema().features["fare"],
        "open().indexed()": dataset.indexed(),
        "tfds.open()": episodes,
        "tfds.open().steps()": episodes.steps(),
        "tfds.open().windows()": episodes.windows(2),
        "tfds.open().samples()": episodes.samples({"steps/action": 0}),
        "tfds.open().statistics()": episodes.statistics("steps/action"),
        "verify().layouts[]": tfrkit.verify(RIDES).layouts[0],
        "verify()": tfrkit.verify(RIDES),
        "repair()": tfrkit.repair(RIDES, folder / "repaired"),
        "convert()": tfrkit.convert(RIDES, folder / "converted"),
        "reshard()": tfrkit.reshard(RIDES, folder / "resharded@2"),
        "diff()": difference,
        "diff().differences[]": difference.differences[0],
        "extract()": tfrkit.extract(other, folder / "extracted"),
    }
    for label, value in objects.items():
        yield from members(f"tfrkit.{label}", type(value))
        if dataclasses.is_dataclass(value):
            assert type(value).__dataclass_params__.frozen


def flags():
    for name in group.COMMANDS:
        for parameter in group.tfr.get_command(None, name).params:
            spellings = [each for each in parameter.opts + parameter.secondary_opts if "-" in each]
            choices = "|".join(getattr(parameter.type, "choices", ()))
            yield " ".join(["tfr", name, *(spellings or [parameter.name.upper()]), choices]).strip()


def keys(value, path):
    if isinstance(value, list):
        for item in value:
            yield from keys(item, f"{path}[]")
    elif isinstance(value, dict):
        for key, item in value.items():
            inner = f"{path}.{'*' if path.endswith(KEYED_BY_NAME) else key}"
            yield inner
            yield from keys(item, inner)


def json_keys(folder):
    """Those of the other commands are their reports' fields."""
    steps = write_records(folder / "steps", [sequence_example({}, {"a": [[1]]})])
    for command in ("schema", "stats"):
        for path in (RIDES, steps, EXAMPLES / "robot_arm"):
            split = ["--split", "val"] if path.is_dir() else []
            printed = json.loads(tfr(command, "--json", *split, path).out)
            yield from keys(printed, f"tfr {command} --json: ")


def surface(folder):
    lines = {*importable(), *returned(folder), *flags(), *json_keys(folder)}
    return sorted(re.sub(r" at 0x\w+", "", line) for line in lines)


def parts(line):
    """A line's name, what is told apart by position, and what by name."""
    if line.startswith("tfr "):
        name, _, choices = line.rpartition(" ") if "|" in line else (line, "", "")
        return name, [], set(choices.split("|"))
    name, _, arguments = (
        line.removesuffix(")").rpartition("(") if line[-1] == ")" else (line, "", "")
    )
    if "*, " not in arguments:
        arguments = arguments.replace("**", "*, **")
    positional, _, keywords = arguments.partition("*, ")
    return name, positional.strip(", "), set(keywords.split(", ")) - {""}


def extends(line, earlier):
    (name, positional, named), old = parts(line), parts(earlier)
    return name == old[0] and positional == old[1] and named >= old[2]


def test_public_surface_is_as_listed(tmp_path):
    needs.module("torch")
    needs.module("pyspark")
    now, listed = surface(tmp_path), LISTED.read_text().splitlines()
    assert [line for line in now if line not in listed] == []
    gone = (earlier for earlier in listed if earlier not in now)
    assert [earlier for earlier in gone if not any(extends(line, earlier) for line in now)] == []


def test_only_the_public_modules_have_public_names():
    files = Path(tfrkit.__file__).parent.glob("[!_]*")
    assert {file.stem for file in files} == {"py", "spark", "tfds", "torch"}
    assert set(dir(tfrkit)) == {*tfrkit.__all__, "spark", "tfds", "torch"}


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        lines = sorted({*LISTED.read_text().splitlines(), *surface(Path(scratch))})
        LISTED.write_text("".join(f"{line}\n" for line in lines))
