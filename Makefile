PYTHON ?= python3
BIN := .venv/bin
PIP := $(BIN)/pip install --quiet --constraint constraints.txt
# The tests' MicroPython and llama.cpp come from conda-forge. With no conda, they are looked for on the PATH.
CONDA := $(shell command -v micromamba || command -v mamba || command -v conda)
TOOLS := $(if $(CONDA),.tools/bin/llama-server)

.PHONY: demo test lint bench

demo: .venv/.base
	$(BIN)/mien demo

test: .venv/.dev $(TOOLS)
	$(BIN)/pytest

bench: .venv/.dev $(TOOLS)
	$(BIN)/python benchmarks/everything.py $(ARGS)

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

.tools/bin/llama-server:
	$(CONDA) create --quiet --yes --prefix $(CURDIR)/.tools --channel conda-forge 'micropython>=1.28' 'llama.cpp=*=cpu*'
