PYTHON ?= python3.15
BIN := .venv/bin

.PHONY: run test lint wheel pictures setup test-tools
.PHONY: bench bench-queens bench-programs bench-learners bench-models bench-files bench-sweep

run: setup
	$(BIN)/backtrax count queens 18

test: setup test-tools .venv/dev
	$(BIN)/pytest -q -n auto --maxprocesses 4 --dist loadfile

lint: .venv/dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy --strict src
	$(BIN)/lint-imports --no-cache

# Builds the wheel, installs it outside the checkout, and uses it there.
wheel: .venv/dev
	$(BIN)/python .ci/install.py

# docs/performance.md describes these. PEER and TDOKU name peers that you have built, SUITE a checkout of
# MiniZinc/minizinc-benchmarks, and SHARED the directory of public instances. Rows that need a missing one are skipped.
PEERS ?= .venv/peers/bin/python
SHARED ?= ../shared

bench: bench-queens bench-programs bench-learners bench-models bench-files bench-sweep

bench-queens: setup
	$(BIN)/python benchmarks/run.py --shared $(SHARED) $(if $(PEER),--peer $(PEER))

bench-programs: setup
	$(BIN)/python benchmarks/programs_speed.py
	$(BIN)/python benchmarks/problems.py

bench-learners: setup
	$(BIN)/python benchmarks/trace_speed.py
	$(BIN)/python benchmarks/diagnosis.py

bench-models: setup $(PEERS)
	$(BIN)/python benchmarks/models.py --shared $(SHARED) --peers $(PEERS)
	$(BIN)/python benchmarks/exact_cover.py --peers $(PEERS)
ifdef SUITE
	$(BIN)/python benchmarks/scheduling.py --peers $(PEERS) --suite $(SUITE)
else
	@echo "scheduling and routing are skipped: SUITE is not set"
endif

bench-files: setup $(PEERS)
ifeq ($(wildcard $(SHARED)/data),)
	@echo "bench-files is skipped: $(SHARED)/data does not exist (see SHARED)"
else
	$(BIN)/python benchmarks/boards.py --shared $(SHARED) --peers $(PEERS)
	$(BIN)/python benchmarks/sudoku.py $(SHARED)/data/sudoku --peers $(PEERS) $(if $(TDOKU),--tdoku $(TDOKU))
	$(BIN)/python benchmarks/colouring.py --shared $(SHARED) --peers $(PEERS)
endif

bench-sweep: setup
	$(BIN)/python benchmarks/sweep.py

# OR-Tools has no wheel for Python 3.15.
.venv/peers/bin/python:
	python3.14 -m venv .venv/peers
	.venv/peers/bin/pip install -q ortools xcover python-constraint2 networkx || { rm -r .venv/peers; exit 1; }

pictures: setup test-tools .venv/dev
	$(BIN)/python docs/pictures/make.py

# An editable install has no bytecode of its own, and a small job would spend its time making it.
setup: .venv/installed
	@$(BIN)/python -m compileall -q src

.venv/installed: pyproject.toml
	$(PYTHON) -m venv .venv
	$(BIN)/pip install -q -e .
	@touch $@

# CPMpy requires OR-Tools, which has no wheel for Python 3.15, but imports it only to solve with it.
.venv/dev: .venv/installed
	$(BIN)/pip install -q -e '.[dev]'
	$(BIN)/pip install -q --no-deps 'cpmpy>=1.1'
	@touch $@

# The tests of NEON code, of the page, of the OpenCL kernel and of MiniZinc need these. Where they cannot be
# installed, those tests are skipped and say why.
PACKAGES := qemu-user binutils-aarch64-linux-gnu chromium firefox-esr pocl-opencl-icd minizinc

test-tools:
	@if command -v apt-get >/dev/null && [ "$$(id -u)" = 0 ] && ! dpkg -s $(PACKAGES) >/dev/null 2>&1; then \
	    apt-get update -qq && apt-get install -y -qq --no-install-recommends $(PACKAGES); \
	fi
