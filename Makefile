# Only Python 3.11 or later and make are assumed. Everything else goes into .venv and the user's cache.
PYTHON ?= python3
BIN := .venv/bin

.PHONY: demo test test-unit lint docs wheel install install-dev

demo: install
	$(BIN)/medlex demo --out medlex-demo

test: install-dev
	$(BIN)/pytest

test-unit: .venv/.dev
	$(BIN)/pytest tests/unit

lint: .venv/.dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

docs: .venv/.base
	$(BIN)/python docs/reference.py

wheel: .venv/.dev
	$(BIN)/python -m build --wheel

install: .venv/.base
	$(BIN)/medlex doctor --fix

install-dev: .venv/.dev install

.venv/.base: pyproject.toml
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "medlex needs Python 3.11 or later: make PYTHON=python3.11")'
	@$(PYTHON) -m venv .venv || { echo "This Python cannot make a virtual environment. On Debian or Ubuntu: apt-get install python3-venv"; exit 1; }
	$(BIN)/python -m pip install --quiet --editable .
	@touch $@

.venv/.dev: .venv/.base
	$(BIN)/python -m pip install --quiet --editable '.[dev]'
	@touch $@
