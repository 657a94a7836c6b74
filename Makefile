PYTHON ?= python3
BIN := .venv/bin
PYTEST := pytest --numprocesses auto --maxprocesses 4
EXTRAS := lora,onnx,slurm,tensorboard,timm,transformers
OLDEST_PYTHON ?= 3.11
NEWEST_PYTHON ?= 3.15

.PHONY: demo test quick lowest newest lint results reference

demo: .venv/.installed
	$(BIN)/fscil run digits/clom

test: .venv/.installed
	OMP_NUM_THREADS=1 $(BIN)/$(PYTEST)

quick: .venv/.installed
	OMP_NUM_THREADS=1 $(BIN)/$(PYTEST) -m "not slow and not online"

# These two need uv. The tests' own tools have no bounds, so they come second and change nothing.
lowest:
	uv venv --clear --python $(OLDEST_PYTHON) .venv-lowest
	uv pip install --python .venv-lowest --resolution lowest-direct --editable '.[$(EXTRAS)]'
	uv pip freeze --python .venv-lowest --exclude-editable > .venv-lowest/versions.txt
	uv pip install --python .venv-lowest --constraints .venv-lowest/versions.txt --editable '.[dev]' pip
	OMP_NUM_THREADS=1 .venv-lowest/bin/$(PYTEST)

# h5py has no wheels for it yet, so this needs a compiler and HDF5's headers.
newest:
	uv venv --clear --seed --python $(NEWEST_PYTHON) .venv-newest
	uv pip install --python .venv-newest --editable '.[dev]'
	OMP_NUM_THREADS=1 .venv-newest/bin/$(PYTEST)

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
