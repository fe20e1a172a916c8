# Every target sets up what it needs in .venv, given Python 3.11 to 3.14.
PYTHON ?= python3
BIN := .venv/bin
INSTALL := $(BIN)/python -m pip install --quiet --disable-pip-version-check --constraint constraints.txt

.PHONY: demo results public-results test lint format check

demo: .venv/product  ## run the first experiment, and leave a table and a figure in results/
	$(BIN)/axiomsweep run experiments/seeding_hits.yaml
	$(BIN)/axiomsweep show results/seeding_hits.zarr --format csv > results/seeding_hits.csv
	$(BIN)/axiomsweep plot results/seeding_hits.zarr --sel n=1000 -o results/seeding_hits.png
	@echo "Table: results/seeding_hits.csv"

results: .venv/product  ## rebuild the published figures and tables
	$(BIN)/python -m results.rebuild

public-results: .venv/product  ## rebuild the tables of public data, from your own copies in DATA=folder
	$(BIN)/python -m results.public "$(or $(DATA),$(error Name the folder of data, as in DATA=folder))"

test: .venv/dev  ## with bytecode kept, which spares each new interpreter a second or more
	PYTHONDONTWRITEBYTECODE= $(BIN)/python -m pytest --numprocesses auto --maxprocesses 4 --dist loadfile

lint: .venv/dev
	$(BIN)/ruff format --check .
	$(BIN)/ruff check .
	$(BIN)/mypy
	$(BIN)/lint-imports

format: .venv/dev
	$(BIN)/ruff check --fix-only .
	$(BIN)/ruff format .

check: format lint test

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/product: pyproject.toml constraints.txt | $(BIN)/python
	$(INSTALL) --editable .
	@touch $@

.venv/dev: pyproject.toml constraints.txt | $(BIN)/python
	$(INSTALL) --editable ".[dev]"
	@touch $@ .venv/product
