PYTHON ?= python3
BIN := .venv/bin

.PHONY: demo test test-slow lint benchmarks

demo: .venv/.installed
	$(BIN)/ogive example demo/example
	$(BIN)/ogive analyze demo/example/responses.csv --items demo/example/items.csv --cut-score 60 --out demo/results

test: .venv/.installed-dev
	$(BIN)/pytest -q -n 2 --dist loadfile

test-slow: .venv/.installed-dev
	$(BIN)/pytest -q -m slow
	NUMBA_BOUNDSCHECK=1 NUMBA_CACHE_DIR=$$(mktemp -d) $(BIN)/pytest -q -W error::pytest.PytestUnraisableExceptionWarning \
		tests/engine tests/files tests/subscores tests/programme -k "not without_numba and not compiles_nothing"

lint: .venv/.installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

benchmarks: .venv/.installed-dev
	$(BIN)/python -m benchmarks

$(BIN)/pip:
	$(PYTHON) -m venv .venv

.venv/.installed: pyproject.toml constraints.txt | $(BIN)/pip
	$(BIN)/pip install -q -c constraints.txt -e .
	touch $@

.venv/.installed-dev: pyproject.toml constraints.txt | $(BIN)/pip
	$(BIN)/pip install -q -c constraints.txt -e '.[dev]'
	touch $@ .venv/.installed
