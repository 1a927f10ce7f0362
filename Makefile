ifeq ($(OS),Windows_NT)
PYTHON ?= python
BIN := .venv/Scripts
else
PYTHON ?= python3
BIN := .venv/bin
endif
INSTALLED := .venv/installed
# Many images set this, and then every test process compiles every module again.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: install demo test test-quick test-wide lint bench
install: $(INSTALLED)

$(INSTALLED): pyproject.toml constraints.txt
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "joinwatch needs Python 3.11 or newer; set PYTHON=python3.11")'
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --no-compile --constraint constraints.txt --editable '.[dev]'
	touch $@

demo: install
	@exec $(BIN)/joinwatch demo

test: install
	$(BIN)/pytest -n auto $(ARGS)

test-quick: install
	$(BIN)/pytest -n auto --quick -q $(ARGS)

test-wide: install
	$(BIN)/pytest $(or $(ARGS),tests/wide)

lint: install
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

bench: install
	$(BIN)/python -m benchmarks $(ARGS)
