# Each target sets up what it needs, in .venv, .peers and build.
VERSION := $(shell cat .python-version)
PYTHON ?= python$(VERSION)
CONDA ?= $(firstword $(shell command -v micromamba mamba conda) micromamba)
BIN := .venv/bin
PIP := -m pip install --quiet --disable-pip-version-check

# The first of these commands that is a Python on which the product runs
supported = $(firstword $(foreach name,$(1),$(shell \
	$(name) -c 'import sys; assert sys.version_info >= (3, 14); print("$(name)")' 2>/dev/null)))

.PHONY: demo test bounds-test wheel-test docs bench

demo: build/demo/installed
	build/demo/bin/parsimon select examples/auto_mpg.csv --target mpg

test: .venv/tools
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports
	OPENBLAS_NUM_THREADS=1 $(BIN)/pytest -q --numprocesses auto --maxprocesses 4 --dist worksteal

# Kernels do not check their indices, so a wrong one can pass every other test.
bounds-test: .venv/tools
	NUMBA_BOUNDSCHECK=1 NUMBA_CACHE_DIR="$(CURDIR)/build/bounds-cache" OPENBLAS_NUM_THREADS=1 \
		$(BIN)/pytest -q -m bounds

wheel-test:
	@python3.15 --version >/dev/null 2>&1 || { echo "Install Python 3.15, as python3.15."; exit 1; }
	rm -rf build/wheel
	python3.15 -m venv build/wheel
	build/wheel/bin/python -m pip wheel --quiet --no-deps --wheel-dir build/wheel .
	build/wheel/bin/python $(PIP) build/wheel/parsimon-*.whl
	build/wheel/bin/python tests/run_readme.py

docs: .venv/manual
	$(BIN)/mkdocs build --strict

# These two variables pin OpenBLAS to an older kernel on some machines.
bench: BENCH := env -u OPENBLAS_CORETYPE -u OPENBLAS_L2_SIZE $(BIN)/python -m
bench: .venv/tools .peers/r/installed .peers/adelie/installed .peers/python/installed
	@for peer in r adelie python; do test -e .peers/$$peer/installed || \
		echo "The peers in .peers/$$peer could not be installed, and are shown as missing."; done
	$(BENCH) benchmarks.speed
	$(BENCH) benchmarks.survey
	$(BENCH) benchmarks.sampling
	$(BENCH) benchmarks.beside
	$(BENCH) benchmarks.resources
	$(BENCH) benchmarks.calibration
	$(BENCH) benchmarks.forms
	$(BENCH) benchmarks.answers
	$(BENCH) benchmarks.front_door
	$(BENCH) benchmarks.reading
	$(BENCH) benchmarks.scale

build/demo/installed: DEMO_PYTHON = $(call supported,python3.15 $(PYTHON) python3)
build/demo/installed: pyproject.toml
	@test -n "$(DEMO_PYTHON)" || { echo "Install Python 3.14 or 3.15."; exit 1; }
	$(DEMO_PYTHON) -m venv build/demo
	build/demo/bin/python $(PIP) --editable .
	@touch $@

$(BIN)/python:
	@$(PYTHON) --version >/dev/null 2>&1 || { echo "Install Python $(VERSION), as $(PYTHON)."; exit 1; }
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

# A peer that cannot be installed is reported as missing, so a failure here is ignored.
.peers/r/installed: Makefile
	-$(CONDA) create --yes --quiet --prefix "$(CURDIR)/.peers/r" --channel conda-forge \
		r-base r-jsonlite 'r-glmnet>=5' r-lars r-leaps r-mboost r-stabs r-statmod && touch $@

# adelie needs NumPy 1, which has no build for a current Python.
.peers/adelie/installed:
	-$(CONDA) create --yes --quiet --prefix "$(CURDIR)/.peers/adelie" --channel conda-forge \
		python=3.12 pip && .peers/adelie/bin/python $(PIP) adelie && touch $@

.peers/python/installed:
	-$(CONDA) create --yes --quiet --prefix "$(CURDIR)/.peers/python" --channel conda-forge \
		python=3.12 pip && .peers/python/bin/python $(PIP) skglm pyprimal ikpls dask-glm glum \
		&& touch $@
