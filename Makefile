PYTHON ?= python3
BIN := .venv/bin

.PHONY: run quick test lint screenshots benchmark

run: .venv/installed
	$(BIN)/jobtui

quick: .venv/installed-dev
	$(BIN)/pytest -q -n 2 --quick $(addprefix tests/,model policy formats store stored services schedulers templates/test_answers.py templates/test_authoring.py) $(ARGS)

test: .venv/installed-dev
	tests/run $(ARGS)

lint: .venv/installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	find src tests/cluster -name '*.sh' -exec shellcheck {} +
	$(BIN)/lint-imports
	! git grep -nE '^(<{7}|>{7}) '

screenshots: .venv/installed-dev
	$(BIN)/python -m screenshots.make
	$(BIN)/python -m screenshots.tour

benchmark: .venv/installed-dev
	$(BIN)/python -m benchmarks.run $(ARGS)

.venv/installed: pyproject.toml
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --editable .
	touch $@

.venv/installed-dev: .venv/installed
	$(BIN)/pip install --quiet --editable '.[test,lint]'
	touch $@
