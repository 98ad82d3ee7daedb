"""Runs the tests on a Windows wheel, with Windows' Python and libraries, under Wine.

Usage: python scripts/check_windows.py WHEEL [--work FOLDER] [PYTEST ARGUMENT]...
Needs wine, uv and micromamba. scripts/build_wheels.py builds the wheel.
"""

import argparse
import os
import subprocess
import sys
from pathlib import Path

CHECKOUT = Path(__file__).resolve().parent.parent
PYTHON = "3.12"
EXTRAS = ["http", "images", "video", "view"]
# Microsoft's C runtime comes with Python, and has functions that NumPy needs and Wine 8 lacks.
# Python's `platform` would crash in Wine's WMI, and a crash would wait for the debugger.
DLL_OVERRIDES = "ucrtbase=n,b;wbemprox,winedbg.exe=d"


def run(*command: str | Path) -> None:
    subprocess.run(command, check=True, cwd=CHECKOUT)


def wine(work: Path, *command: str | Path) -> int:
    environment = os.environ | {
        "WINEPREFIX": str(work / "wine"),
        "WINEPATH": f"Z:{work}/python/Library/bin",
        "WINEDEBUG": "-all",
        "WINEDLLOVERRIDES": DLL_OVERRIDES,
    }
    # Under Wine, Python starts only if its standard streams are pipes or a terminal.
    with subprocess.Popen(
        ["wine", *command],
        cwd=CHECKOUT,
        env=environment,
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
    ) as process:
        assert process.stdin
        process.stdin.close()
        subprocess.run(["cat"], stdin=process.stdout, check=True)
    return process.returncode


def install_python(work: Path) -> None:
    create = "micromamba", "create", "-q", "-y", "--no-pyc", "-c", "conda-forge"
    run(*create, "--platform", "win-64", "-p", work / "python", f"python={PYTHON}")
    site = "--target", work / "python/Lib/site-packages"
    run(
        *("uv", "pip", "install", "-q", *site, "--python-platform", "windows"),
        *("--python-version", PYTHON, "-c", "requirements/constraints.txt", "pip"),
        *("-r", "requirements/test.txt", "-r", "pyproject.toml"),
        *(f"--extra={extra}" for extra in EXTRAS),
    )
    # It needs bcryptprimitives.dll, which Wine 8 lacks. Pillow resizes in its place.
    run("uv", "pip", "uninstall", "-q", *site, "cykooz.resizer")
    # Nor has it CopyFile2, without which shutil copies in the ordinary way.
    (site[1] / "wine.pth").write_text('import _winapi; vars(_winapi).pop("CopyFile2", None)\n')
    wine(work, "winecfg", "-v", "win10")


def main() -> int:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter, allow_abbrev=False
    )
    parser.add_argument("wheel", type=Path, help=f"for win_amd64 and Python {PYTHON}")
    parser.add_argument("--work", type=Path, default=CHECKOUT / "build/wine", help="is kept")
    args, for_pytest = parser.parse_known_args()
    work = args.work.resolve()
    if not (work / "wine").exists():
        work.mkdir(parents=True, exist_ok=True)
        install_python(work)
    python = work / "python/python.exe"
    # Windows' own pip, since it makes tfr.exe.
    install = "-m", "pip", "install", "-q", "--no-index", "--no-deps", "--force-reinstall"
    failure = wine(work, python, *install, "--no-warn-script-location", f"Z:{args.wheel.resolve()}")
    return failure or wine(work, python, "-m", "pytest", "-m", "not slow", *for_pytest)


if __name__ == "__main__":
    sys.exit(main())
