"""Generates the workloads, runs tfrkit and its peers side by side, and prints the tables.

Run it with the Python that has tfrkit. The peers get an environment of their own.
"""

import argparse
import importlib
import os
import platform
import subprocess
import sys
import tempfile
from pathlib import Path

from harness import HERE, Bench, apart

SUITES = (
    "reading",
    "footprint",
    "random_access",
    "episodes",
    "robot",
    "images",
    "datasets",
    "lerobot",
    "messages",
    "logs",
    "checking",
    "importing",
    "writing",
    "converting",
    "stores",
    "cluster",
    "viewing",
)
PEERS = (
    "tensorflow",
    "tensorflow-datasets",
    "tfx-bsl",
    "tfrecord",
    "protobuf",
    "orjson",
    "ptars",
    "tbparse",
)


def peer_environment(folder: Path) -> Path:
    python = folder / "peers/bin/python"
    if not python.exists():
        subprocess.run([sys.executable, "-m", "venv", folder / "peers"], check=True)
    requirements = HERE.parent / "requirements/oracle.txt"
    subprocess.run([python, "-m", "pip", "install", "-q", "-r", requirements], check=True)
    return python


def print_setting(bench: Bench) -> None:
    listing = f"from importlib.metadata import version as v; print(*map(v, {PEERS}))"
    versions = subprocess.check_output([bench.peer_python, "-c", listing], text=True).split()
    print(f"{platform.machine()}, {os.cpu_count()} cores, Python {platform.python_version()}.")
    print(", ".join(f"{name} {version}" for name, version in zip(PEERS, versions, strict=True)))


def run_suite(name: str, bench: Bench) -> None:
    importlib.import_module(name).run(bench)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("suites", nargs="*", help=f"any of {', '.join(SUITES)}; default all")
    parser.add_argument("--scale", type=float, default=1.0, help="1 is 200 MB a workload")
    parser.add_argument("--repeats", type=int, default=9)
    parser.add_argument("--folder", type=Path, default=Path(tempfile.gettempdir(), "tfrkit-bench"))
    parser.add_argument("--peer-python", type=Path, help="one that has requirements/oracle.txt")
    options = parser.parse_args()

    peer_python = options.peer_python or peer_environment(options.folder)
    folder = options.folder / f"scale-{options.scale:g}"
    if not (folder / "complete").exists():
        generate = [peer_python, HERE / "workloads.py", folder, "--scale", str(options.scale)]
        subprocess.run(generate, check=True)
        (folder / "complete").touch()
    bench = Bench(folder, options.scale, peer_python, options.repeats)
    print_setting(bench)
    for suite in options.suites or SUITES:
        apart(run_suite, suite, bench)


if __name__ == "__main__":
    main()
