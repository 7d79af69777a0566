PYTHON ?= python3
BIN := .venv/bin
PIP := $(BIN)/pip install --quiet --constraint constraints.txt
# Debian 12 has no MicroPython, so it comes from conda-forge unless one is on the PATH.
CONDA := $(shell command -v micromamba || command -v mamba || command -v conda)
MICROPYTHON := $(if $(shell command -v micropython),,$(if $(CONDA),.tools/bin/micropython))

.PHONY: demo test lint

demo: .venv/.base
	$(BIN)/mien demo

test: .venv/.dev $(MICROPYTHON)
	$(BIN)/pytest

lint: .venv/.dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

$(BIN)/pip:
	$(PYTHON) -m venv .venv

.venv/.base: pyproject.toml | $(BIN)/pip
	$(PIP) --editable .
	touch $@

.venv/.dev: pyproject.toml constraints.txt | $(BIN)/pip
	$(PIP) --editable '.[dev,study,train,vision,voice]'
	touch $@

.tools/bin/micropython:
	$(CONDA) create --quiet --yes --prefix $(CURDIR)/.tools --channel conda-forge 'micropython>=1.28'
