# Each target sets up what it needs, in .venv and .peers. Python 3.11 or later must be installed.
PYTHON ?= python3
CONDA ?= $(firstword $(shell command -v micromamba mamba conda) micromamba)
BIN := .venv/bin
PIP := -m pip install --quiet --disable-pip-version-check

.PHONY: demo test docs bench

demo: .venv/package .venv/kernels
	$(BIN)/parsimon select examples/auto_mpg.csv --target mpg

test: .venv/tools .venv/kernels
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports
	OPENBLAS_NUM_THREADS=1 $(BIN)/pytest -q --numprocesses auto --maxprocesses 4 --dist worksteal

docs: .venv/manual
	$(BIN)/mkdocs build --strict

# These two variables pin OpenBLAS to an older kernel on some machines.
bench: BENCH := env -u OPENBLAS_CORETYPE -u OPENBLAS_L2_SIZE $(BIN)/python -m
bench: .venv/tools .venv/kernels .peers/r/installed .peers/adelie/installed .peers/python/installed
	$(BENCH) benchmarks.speed
	$(BENCH) benchmarks.survey
	$(BENCH) benchmarks.sampling
	$(BENCH) benchmarks.beside
	$(BENCH) benchmarks.resources
	$(BENCH) benchmarks.calibration
	$(BENCH) benchmarks.forms
	$(BENCH) benchmarks.answers
	$(BENCH) benchmarks.front_door
	$(BENCH) benchmarks.scale

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/package: pyproject.toml | $(BIN)/python
	$(BIN)/python $(PIP) --editable .
	@touch $@

.venv/tools: .venv/package
	$(BIN)/python $(PIP) --editable '.[dev]'
	@touch $@

.venv/manual: .venv/package
	$(BIN)/python $(PIP) --editable '.[docs]'
	@touch $@

# Numba's cache does not notice an edit to a kernel that is called from another file.
.venv/kernels: $(shell grep -rl --include='*.py' runtime.jit src) | $(BIN)/python
	@find src -name '*.nb[ic]' -delete
	@touch $@

# A peer that cannot be installed is reported as missing, so a failure here is ignored.
.peers/r/installed: Makefile
	-$(CONDA) create --yes --quiet --prefix "$(CURDIR)/.peers/r" --channel conda-forge \
		r-base r-jsonlite r-glmnet r-lars r-leaps r-mboost r-stabs && touch $@

# adelie needs NumPy 1, and so an environment of its own.
.peers/adelie/installed:
	-$(PYTHON) -m venv .peers/adelie && .peers/adelie/bin/python $(PIP) adelie && touch $@

.peers/python/installed:
	-$(PYTHON) -m venv .peers/python && .peers/python/bin/python $(PIP) skglm pyprimal ikpls dask-glm && touch $@
