PYTHON ?= python3
BIN = .venv/bin
PIP = install --quiet --disable-pip-version-check
PYTEST = $(BIN)/python -m pytest -q -n auto --dist worksteal

.PHONY: all-tools demo test test-slow test-all lint docs bench bench-race bench-learning bench-logs

demo: .venv/.base
	$(BIN)/montecontrol train cartpole

test: .venv/.test
	$(PYTEST) -m "not slow"

test-slow: .venv/.test
	$(PYTEST) -m slow

test-all: .venv/.test
	$(PYTEST)

lint: .venv/.lint
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/basedpyright --pythonpath $(BIN)/python
	$(BIN)/lint-imports

docs: .venv/.docs
	$(BIN)/sphinx-build --quiet --fail-on-warning docs build/docs

bench: .venv/.bench
	$(BIN)/python benchmarks/speed.py
	$(BIN)/python benchmarks/bookkeeping.py
	$(BIN)/python benchmarks/scaling.py
	$(BIN)/python benchmarks/processes.py
	$(BIN)/python benchmarks/waiting.py
	$(BIN)/python benchmarks/interfaces.py
	$(BIN)/python benchmarks/short_runs.py
	$(BIN)/python benchmarks/rules.py speed
	$(BIN)/python benchmarks/analysis.py
	$(BIN)/python benchmarks/logs_speed.py
	$(MAKE) bench-race

bench-race: .venv/.bench-learning .venv/peers/.made
	$(BIN)/python benchmarks/race.py --peers .venv/peers/bin/python

bench-learning: .venv/.bench-suites
	$(BIN)/python benchmarks/everyday.py --set-aside --steps 20000 100000
	$(BIN)/python benchmarks/learning.py
	$(BIN)/python benchmarks/learning.py --long
	$(BIN)/python benchmarks/planning.py
	$(BIN)/python benchmarks/bsuite_score.py
	$(BIN)/python benchmarks/games.py
	$(BIN)/python benchmarks/rules.py

# That extra brings pyarrow, which pandas needs for Parquet.
bench-logs: .venv/.minari
	$(BIN)/python benchmarks/logs.py

$(BIN)/pip:
	$(PYTHON) -m venv .venv

.venv/.base: pyproject.toml | $(BIN)/pip
	$(BIN)/pip $(PIP) --editable .
	@touch $@

.venv/.test .venv/.docs .venv/.lint .venv/.bench .venv/.bench-learning .venv/.bench-suites .venv/.minari: .venv/.%: pyproject.toml | $(BIN)/pip
	$(BIN)/pip $(PIP) --editable ".[$*]"
	@touch $@

# The extra "lint" holds "docs" and "test", so that one installation serves every check.
all-tools: .venv/.lint
	@touch .venv/.docs .venv/.test

# The peers get an environment of their own. Set TORCH to what gives PyTorch's CPU build here.
TORCH ?= torch==2.13.0
.venv/peers/.made: | $(BIN)/pip
	$(PYTHON) -m venv .venv/peers
	.venv/peers/bin/pip $(PIP) $(TORCH) stable-baselines3 box2d pygame-ce
	@touch $@
