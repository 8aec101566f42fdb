PYTHON ?= python3
BIN = .venv/bin

.PHONY: demo test test-slow lint bench bench-learning

demo: .venv/.base
	$(BIN)/montecontrol train cartpole

test: .venv/.test
	$(BIN)/python -m pytest -q -n auto -m "not slow"

test-slow: .venv/.test
	$(BIN)/python -m pytest -q -n auto -m slow

lint: .venv/.lint
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/basedpyright --pythonpath $(BIN)/python
	$(BIN)/lint-imports

bench: .venv/.bench
	$(BIN)/python benchmarks/speed.py
	$(BIN)/python benchmarks/scaling.py
	$(BIN)/python benchmarks/processes.py

bench-learning: .venv/.base
	$(BIN)/python benchmarks/learning.py

$(BIN)/pip:
	$(PYTHON) -m venv .venv

.venv/.base: pyproject.toml | $(BIN)/pip
	$(BIN)/pip install --quiet --disable-pip-version-check --editable .
	@touch $@

.venv/.test .venv/.lint .venv/.bench: .venv/.%: pyproject.toml | $(BIN)/pip
	$(BIN)/pip install --quiet --disable-pip-version-check --editable ".[$*]"
	@touch $@
