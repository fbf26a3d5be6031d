PYTHON ?= python3.11
BIN := .venv/bin

.PHONY: install demo test test-first lint benchmark

install: .venv/installed

.venv/installed: pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv
	$(BIN)/pip install $(INSTALL_OPTIONS) --constraint constraints.txt --editable ".[dev]"
	touch $@

demo: install
	$(BIN)/acres demo

lint: install
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

# These go first and alone, so that most kernels are compiled only once.
FIRST := $(addprefix tests/sim/,test_gym.py test_table.py farm/test_missions.py urban/test_scores.py) \
	tests/learners/test_ppo_parts.py

test: install
	$(MAKE) --jobs 2 --output-sync lint test-first
	$(BIN)/pytest --numprocesses 3 --dist worksteal $(addprefix --ignore=,$(FIRST))

test-first: install
	$(BIN)/pytest $(FIRST)

benchmark: install
	$(BIN)/pip install --constraint constraints.txt --editable ".[benchmarks]"
	$(BIN)/python benchmarks/everything.py
	$(BIN)/python benchmarks/speed.py
	$(BIN)/python benchmarks/race.py
