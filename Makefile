PYTHON ?= python3
BIN := .venv/bin

.PHONY: install install-hf demo test

install: .venv/installed

.venv/installed: pyproject.toml
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet --editable ".[dev,nets,cluster]"
	touch $@

install-hf: install
	$(BIN)/python -m pip install --quiet --editable ".[hf]"

demo: install
	$(BIN)/inducta compare example:child-speech --effort quick --report demo.html

test: install
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
	$(BIN)/pytest --numprocesses 2 --dist loadgroup
