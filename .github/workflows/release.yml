# On a tag such as v1.2.3: builds every wheel, tests each on its own platform, and publishes them.
# PyPI must list this workflow, with the environment `pypi`, as a trusted publisher.
name: Release

on:
  push:
    tags: ["v*"]
  workflow_dispatch: # Builds and tests, and on a branch publishes nothing.

permissions:
  contents: read

jobs:
  build:
    runs-on: ubuntu-24.04
    strategy:
      matrix:
        target: [linux-x86_64, linux-aarch64, macos-arm64, macos-x86_64, windows-x86_64]
    steps:
      - uses: actions/checkout@v5
      - uses: astral-sh/setup-uv@v6
      - uses: mamba-org/setup-micromamba@v2
        with:
          micromamba-binary-path: /usr/local/bin/micromamba
      - name: The tag names the version
        if: github.ref_type == 'tag'
        run: test "$GITHUB_REF_NAME" = "v$(uv version --short)"
      - if: matrix.target == 'linux-x86_64'
        run: .ci/extras
      - run: uv run scripts/build_wheels.py --target ${{ matrix.target }}
      - uses: actions/upload-artifact@v4
        with:
          name: wheels-${{ matrix.target }}
          path: dist/*.whl
      - uses: actions/upload-artifact@v4
        if: matrix.target == 'linux-x86_64'
        with:
          name: sdist
          path: dist/*.tar.gz

  test:
    needs: build
    strategy:
      fail-fast: false
      matrix:
        runner: [ubuntu-24.04, ubuntu-24.04-arm, macos-15, macos-15-intel, windows-2025]
        python: ["3.10", "3.11", "3.12", "3.13", "3.14"]
    runs-on: ${{ matrix.runner }}
    defaults:
      run:
        shell: bash
    steps:
      - run: git config --global core.autocrlf false
      - uses: actions/checkout@v5
      - uses: astral-sh/setup-uv@v6
        with:
          python-version: ${{ matrix.python }}
          activate-environment: true
      - uses: actions/download-artifact@v5
        with:
          pattern: wheels-*
          merge-multiple: true
          path: dist
      - run: uv pip install --only-binary ':all:' -r pyproject.toml --extra images -r requirements/test.txt
      - run: uv pip install --no-index --no-deps --find-links dist tfrkit
      - run: pytest -q -m 'not slow'

  publish:
    if: github.ref_type == 'tag'
    needs: test
    runs-on: ubuntu-24.04
    environment: pypi
    permissions:
      id-token: write
    steps:
      - uses: actions/download-artifact@v5
        with:
          merge-multiple: true
          path: dist
      - uses: pypa/gh-action-pypi-publish@release/v1
