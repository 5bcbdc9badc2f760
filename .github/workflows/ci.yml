name: CI

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  full:
    runs-on: ubuntu-latest
    timeout-minutes: 30
    steps:
      - uses: actions/checkout@v5
      - uses: actions/setup-python@v6
        with:
          python-version-file: .python-version
      # Chromium is there already.
      - run: sudo apt-get update && sudo apt-get install -y qemu-user binutils-aarch64-linux-gnu pocl-opencl-icd
      - run: .ci/run

  portable:
    strategy:
      fail-fast: false
      matrix:
        os: [ubuntu-latest, macos-latest, windows-latest]
    runs-on: ${{ matrix.os }}
    timeout-minutes: 30
    steps:
      - uses: actions/checkout@v5
      - uses: actions/setup-python@v6
        with:
          python-version-file: .python-version
      - run: python -m pip install build hypothesis pytest uv
      - run: python .ci/install.py --from wheel sdist git --with pip uv
      - run: uv pip install --system -e .
      # The other tests need a POSIX terminal, or Debian's tools.
      - run: >-
          python -m pytest -q
          tests/test_restricted_environments.py tests/test_public_objects.py tests/cli/test_help.py
          tests/cli/test_results.py tests/model tests/engines/simd tests/engines/cp tests/checkpoint
        env:
          CI: "" # so that the emulated Arm tests are skipped, rather than failed, without QEMU
