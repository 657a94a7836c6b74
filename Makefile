PYTHON ?= python3
BIN := .venv/bin

.PHONY: demo test quick lint results reference

demo: .venv/.installed
	$(BIN)/fscil run digits/clom

test: .venv/.installed
	OMP_NUM_THREADS=1 $(BIN)/pytest --numprocesses auto --maxprocesses 4

quick: .venv/.installed
	OMP_NUM_THREADS=1 $(BIN)/pytest --numprocesses auto --maxprocesses 4 -m "not slow and not online"

lint: .venv/.installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

results: .venv/.installed
	$(BIN)/python -m fscil_tui.reproduction.pages README.md docs/results.md

reference: .venv/.installed
	$(BIN)/python -m fscil_tui.cli.reference docs

.venv/.installed: pyproject.toml
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --editable '.[dev]'
	touch $@
