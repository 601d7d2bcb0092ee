PYTHON ?= python3
MARKS ?= not slow
BIN := .venv/bin

.PHONY: demo test lint verify

demo: .venv/installed
	$(BIN)/autograder demo

test: .venv/installed-dev
	$(BIN)/pytest -n 2 --dist loadfile -m "$(MARKS)"

lint: .venv/installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

verify: .venv/installed
	$(BIN)/autograder build --check
	$(BIN)/autograder verify --secret ci

.venv/installed: pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet -c constraints.txt -e '.[portal]'
	touch $@

.venv/installed-dev: .venv/installed
	$(BIN)/pip install --quiet -c constraints.txt -e '.[dev]'
	touch $@
