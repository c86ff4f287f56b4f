# `make demo` and `make test` each work alone, on any machine with Python 3.11 or newer.
PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin

.PHONY: demo test test-exhaustive lint bench check-install

demo: $(VENV)/.installed
	$(BIN)/talm-py demo

test: $(VENV)/.installed-dev
	$(BIN)/pytest -n auto --dist worksteal -m 'not exhaustive'

test-exhaustive: $(VENV)/.installed-dev
	$(BIN)/pytest -n auto --dist worksteal -m exhaustive

lint: $(VENV)/.installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

bench: $(VENV)/.installed-dev
	$(BIN)/python -m tests.bench

# A wheel of the last commit must run the demo outside the checkout.
check-install:
	work=$$(mktemp -d) && trap 'rm -rf "$$work"' EXIT && $(PYTHON) -m venv "$$work/venv" \
	&& "$$work/venv/bin/pip" install --quiet --disable-pip-version-check "git+file://$(CURDIR)" \
	&& cd "$$work" && venv/bin/talm-py demo >demo.log 2>&1 || { cat "$$work/demo.log"; exit 1; }

$(BIN)/python:
	$(PYTHON) -m venv $(VENV)

$(VENV)/.installed: pyproject.toml | $(BIN)/python
	$(BIN)/pip install --quiet --disable-pip-version-check --editable .
	touch $@

$(VENV)/.installed-dev: pyproject.toml | $(BIN)/python
	$(BIN)/pip install --quiet --disable-pip-version-check --editable '.[dev]'
	touch $@
