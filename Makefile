PYTHON ?= python3
BIN := .venv/bin

.PHONY: run test lint screenshots benchmark

run: .venv/installed
	$(BIN)/jobtui

test: .venv/installed-dev
	$(BIN)/pytest -n 4 -m "not disruptive" $(ARGS)
	$(BIN)/pytest -m disruptive

lint: .venv/installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

screenshots: .venv/installed-dev
	$(BIN)/python -m screenshots.make

benchmark: .venv/installed-dev
	$(BIN)/python -m benchmarks.run $(ARGS)

.venv/installed: pyproject.toml
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --editable .
	touch $@

.venv/installed-dev: .venv/installed
	$(BIN)/pip install --quiet --editable '.[test,lint]'
	touch $@
