# /// script
# requires-python = ">=3.11"
# dependencies = ["auditwheel==6.8.2", "patchelf==0.19.3.0", "ziglang==0.17.1"]
# ///
"""Builds the sdist and every platform's wheels, on one Linux machine.

Usage: uv run scripts/build_wheels.py [--target NAME]... [--python 3.N]... [--out FOLDER]
Needs uv and micromamba. Zig compiles, against the headers of the target's own Python and NumPy.
"""

import argparse
import os
import shlex
import shutil
import subprocess
import sys
from dataclasses import dataclass, field
from pathlib import Path

import tomllib

CHECKOUT = Path(__file__).resolve().parent.parent
WORK = CHECKOUT / "build/wheels"  # Kept, so that the next run compiles only what changed.
# Zig's linker makes no bundles, and cannot read nanobind's list of the symbols that Python has.
FOR_ZIG_ON_MACOS = """set -- "${@/#-bundle/-shared}"
set -- "${@/#-Wl,@*.sym/-Wl,-undefined,dynamic_lookup}"
"""
PYTHONS = ["3.10", "3.11", "3.12", "3.13", "3.14"]


@dataclass(frozen=True)
class Target:
    """One platform as each tool names it. `{python}` stands for 3.12, `{abi}` for 312, and
    `{prefix}` for the folder of the target's Python."""

    tag: str
    zig: str
    conda: str
    uv: str
    suffix: str
    cmake: dict[str, str] = field(default_factory=dict)
    headers: str = "{prefix}/include/python{python}"


def linux(processor: str, conda: str) -> Target:
    return Target(
        tag=f"linux_{processor}",
        zig=f"{processor}-linux-gnu.2.28",
        conda=conda,
        uv=f"{processor}-manylinux_2_28",
        suffix=f".cpython-{{abi}}-{processor}-linux-gnu.so",
        cmake={"CMAKE_SYSTEM_NAME": "Linux"},
    )


def macos(apple_name: str, processor: str, conda: str) -> Target:
    return Target(
        tag=f"macosx_13_0_{apple_name}",
        zig=f"{processor}-macos.13.0",
        conda=conda,
        uv=f"{processor}-apple-darwin",
        suffix=".cpython-{abi}-darwin.so",
        cmake={"CMAKE_SYSTEM_NAME": "Darwin"},
    )


TARGETS = {
    "linux-x86_64": linux("x86_64", "linux-64"),
    "linux-aarch64": linux("aarch64", "linux-aarch64"),
    "macos-arm64": macos("arm64", "aarch64", "osx-arm64"),
    "macos-x86_64": macos("x86_64", "x86_64", "osx-64"),
    "windows-x86_64": Target(
        tag="win_amd64",
        zig="x86_64-windows-gnu",
        conda="win-64",
        uv="x86_64-pc-windows-msvc",
        suffix=".cp{abi}-win_amd64.pyd",
        cmake={"CMAKE_SYSTEM_NAME": "Windows", "Python_LIBRARY": "{prefix}/libs/python{abi}.lib"},
        headers="{prefix}/include",
    ),
}


def run(*command: str | Path, **environment: str) -> None:
    subprocess.run(command, check=True, env=os.environ | environment)


def conda_python(prefix: Path, python: str, *flags: str) -> Path:
    if not prefix.exists():
        create = "micromamba", "create", "-q", "-y", "--no-pyc", "-c", "conda-forge"
        run(*create, "-p", prefix, *flags, f"python={python}")
    return prefix


def zig_tool(path: Path, *arguments: str) -> Path:
    """CMake wants each tool as one program."""
    command = shlex.join([sys.executable, "-m", "ziglang", *arguments])
    path.write_text(f'#!/usr/bin/env bash\n{FOR_ZIG_ON_MACOS}\nexec {command} "$@"\n')
    path.chmod(0o755)
    return path


def host_python(python: str) -> Path:
    """A Python that runs here, with what pyproject.toml asks for to build."""
    host = conda_python(WORK / f"host-{python}", python) / "bin/python"
    requires = tomllib.loads((CHECKOUT / "pyproject.toml").read_text())["build-system"]["requires"]
    run("uv", "pip", "install", "-q", "-p", host, *requires, "cmake", "ninja")
    return host


def build_wheel(target: Target, python: str) -> Path:
    host = host_python(python)
    folder = WORK / f"{target.tag}-{python}"
    prefix = conda_python(folder / "python", python, "--platform", target.conda, "--no-deps")
    for_target = "-p", host, "--python-platform", target.uv, "--only-binary", ":all:"
    run("uv", "pip", "install", "-q", *for_target, "--target", folder, "numpy>=2")
    # Also for CMake's trial programs, since Zig compiles its C++ library anew for other flags.
    flags = "-O3", "-fPIC", "-s"
    defines = {
        "CMAKE_CXX_COMPILER": zig_tool(folder / "c++", "c++", "-target", target.zig, *flags),
        "CMAKE_AR": zig_tool(WORK / "ar", "ar"),
        "CMAKE_RANLIB": zig_tool(WORK / "ranlib", "ranlib"),
        "Python_INCLUDE_DIR": target.headers,
        "Python_NumPy_INCLUDE_DIR": folder / "numpy/_core/include",
        "NB_SUFFIX": target.suffix,  # For Windows, nanobind would ask the Python that runs here.
        **target.cmake,
    }
    names = {"python": python, "abi": python.replace(".", ""), "prefix": prefix}
    settings = [f"-Ccmake.define.{key}={value}".format(**names) for key, value in defines.items()]
    settings.append("-Cinstall.strip=false")  # The linker strips.
    run(
        *("uv", "build", "--wheel", "--no-build-isolation", "--clear", "-o", folder / "wheel"),
        *("-p", host, *settings, f"-Cbuild-dir={folder / 'objects'}", CHECKOUT),
        _PYTHON_HOST_PLATFORM=target.tag,
        SETUPTOOLS_EXT_SUFFIX=target.suffix.format(**names),
    )
    (wheel,) = folder.glob("wheel/*.whl")
    return as_manylinux(wheel) if target.tag.startswith("linux") else wheel


def as_manylinux(wheel: Path) -> Path:
    """Tags the wheel with the oldest glibc that has all it uses."""
    out = wheel.parent / "audited"
    run(sys.executable, "-m", "auditwheel", "repair", "-w", out, wheel)
    (audited,) = out.glob("*.whl")
    return audited


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("--target", action="append", choices=TARGETS, help="default: all")
    parser.add_argument("--python", action="append", choices=PYTHONS, help="default: all")
    parser.add_argument("--out", type=Path, default=CHECKOUT / "dist")
    args = parser.parse_args()
    run("uv", "build", "--sdist", "-o", args.out, CHECKOUT)
    for name in args.target or TARGETS:
        for python in args.python or PYTHONS:
            print(shutil.copy(build_wheel(TARGETS[name], python), args.out))


if __name__ == "__main__":
    main()
