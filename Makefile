# Only Python 3.11 or later and make are assumed. Everything else goes into .venv and the user's cache.
PYTHON ?= python3
BIN := .venv/bin
# 3.5 or 4. By default 3.5, unless this machine's Python or Java needs 4.
SPARK ?= auto
INSTALL = $(PYTHON) scripts/install.py --spark $(SPARK)
NODE_MODULES := tests/browser/node_modules
CONDA_CREATE := create -qy --override-channels -c conda-forge -p

.PHONY: demo test test-unit test-all lint docs wheel pack image-env tools browser-tools install-light install install-dev spark4

demo: install-light
	$(BIN)/medlex demo --out medlex-demo

test: install-dev
	$(BIN)/pytest -n 2

test-unit: .venv/.dev
	$(BIN)/pytest -n 2 -m 'not slow' tests/unit

test-all: install-dev
	MEDLEX_ALL_POINTS=1 $(BIN)/pytest -n 2 -m ''

lint: .venv/.dev browser-tools
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
	$(NODE_MODULES)/.bin/biome check --error-on-warnings

docs: .venv/.base
	$(BIN)/python docs/reference.py

wheel: .venv/.dev
	$(BIN)/python -m build --wheel

pack: build/medlex-env.tar.gz

image-env: build/env.installed

tools: build/tools/bin/minio browser-tools

browser-tools: $(NODE_MODULES)/.installed

install-light: .venv/.base
	$(BIN)/medlex doctor --fix

install: .venv/.full
	$(BIN)/medlex doctor --fix

install-dev: .venv/.dev
	$(BIN)/medlex doctor --fix

spark4: build/spark4/.installed

.venv/.base: pyproject.toml
	$(INSTALL) .venv --editable
	@touch $@

.venv/.full: pyproject.toml
	$(INSTALL) .venv --editable --torch
	@touch .venv/.base $@

.venv/.dev: pyproject.toml
	$(INSTALL) .venv --editable --torch --extras dev
	@touch .venv/.base .venv/.full $@

# For the tests: a second environment, with Spark 4 and its Connect server.
build/spark4/.installed: pyproject.toml
	$(PYTHON) scripts/install.py build/spark4 --spark 4 --editable --extras connect
	@touch $@

# What the Docker image holds. With CONDA=micromamba (or mamba, or conda) it has its own Python. Otherwise it links to this machine's.
build/env.installed: pyproject.toml docker/install.sh scripts/install.py $(shell find lib -type f -not -path '*/__pycache__/*')
	$(if $(CONDA),test -d build/env/conda-meta || { rm -rf build/env && $(CONDA) $(CONDA_CREATE) $(CURDIR)/build/env python=3.11 pip; })
	PYTHON=$(PYTHON) SPARK=$(SPARK) docker/install.sh build/env
	@touch $@

build/medlex-env.tar.gz: build/env.installed
	tar -C build/env --exclude ./cache --exclude '*/pyspark/jars' -I 'gzip -1' -cf $@.part .
	@mv $@.part $@

# For the tests: an S3 server, and the compose file's validator.
build/tools/bin/minio:
	$(or $(CONDA),micromamba) $(CONDA_CREATE) $(CURDIR)/build/tools minio-server docker-compose

# For the reports' pages: axe-core, and Biome to lint their scripts. The versions are exact, so there is no lock file.
$(NODE_MODULES)/.installed: tests/browser/package.json
	npm install --prefix tests/browser --no-package-lock --ignore-scripts --no-audit --no-fund
	@touch $@
