# Each target makes its own environment in $(VENV) first.
PYTHON ?= python3
VENV ?= .venv
BIN = $(abspath $(VENV))/bin
LINKS = build/links

.PHONY: demo test lint benchmark baselines

demo: $(VENV)/.has-firstwords
	$(BIN)/firstwords run demo

test: $(VENV)/.has-tools
	$(BIN)/pytest --numprocesses auto --dist loadfile

# mypy and import-linter must see the packages as they are installed, so they read a tree of links.
lint: $(VENV)/.has-tools
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	rm -rf $(LINKS)/firstwords && mkdir -p $(LINKS)/firstwords
	ln -s $(abspath $(wildcard firstwords/*) agents analysis scenarios simulation) $(LINKS)/firstwords
	cd $(LINKS) && $(BIN)/mypy --config-file $(CURDIR)/pyproject.toml
	cd $(LINKS) && $(BIN)/lint-imports --no-logo $(CURDIR)/pyproject.toml

baselines: $(VENV)/.has-tools
	$(BIN)/python -m tests.baselines.refresh

benchmark: $(VENV)/.has-tools
	$(BIN)/python -m benchmarks.speed
	$(BIN)/python -m benchmarks.children
	$(BIN)/python -m benchmarks.laboratory
	$(BIN)/python -m benchmarks.development
	$(BIN)/python -m benchmarks.connected_speech
	$(BIN)/python -m benchmarks.sensitivity

$(VENV)/.has-firstwords: pyproject.toml
	$(PYTHON) -m venv $(VENV)
	$(BIN)/pip install --quiet --editable .
	touch $@

$(VENV)/.has-tools: $(VENV)/.has-firstwords
	$(BIN)/pip install --quiet --editable ".[test,lint]"
	touch $@
