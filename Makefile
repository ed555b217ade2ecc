VENV ?= .venv
BIN := $(VENV)/bin
PORT ?= 8000
PIP_INSTALL := $(BIN)/python -m pip install --quiet --disable-pip-version-check
COMPILE := $(BIN)/uv pip compile pyproject.toml --quiet --universal --python-version 3.11 \
	--no-header --no-annotate
PYTHON ?= $(shell for name in python3 python3.11 python3.12 python3.13 python3.14; do \
	$$name -c '$(NEW_ENOUGH)' 2>/dev/null && echo $$name && break; done)
NEW_ENOUGH := import sys; sys.exit(sys.version_info < (3, 11))

.PHONY: help install demo test test-postgres faults bench check wheel real-model screenshots \
	stored-data requirements

help:
	@echo "make demo          Run Konektor with a sample shop. PORT=8001 picks another port."
	@echo "make install       Only build .venv."
	@echo "make test          Run the tests. OPTIONS go to pytest."
	@echo "make test-postgres Run them on a throwaway PostgreSQL."
	@echo "make faults        Kill Konektor under load, and check that it lost nothing."
	@echo "make bench         Time every feature. OPTIONS=--help lists the choices."
	@echo "make check         Check style, types, layers, migrations and the API's schema."
	@echo "make wheel         Build dist/*.whl. Try it, and the git URL, in an empty environment."
	@echo "make real-model    Have the agent use a tool with a real model. See docs/models.md."
	@echo "make screenshots   Take the pictures in docs/images again."
	@echo "make stored-data   Make this version's database, which later ones must open."
	@echo "make requirements  Pin the dependencies of pyproject.toml again."
	@echo
	@echo "On another Python: make test PYTHON=python3.13 VENV=.venv-3.13"

install: $(VENV)/base.installed

demo: $(VENV)/base.installed
	@$(BIN)/konektor demo --port $(PORT)

test: $(VENV)/dev.installed
	$(BIN)/pytest -n 2 $(OPTIONS)

test-postgres: $(VENV)/dev.installed
	$(BIN)/python -m tests.on_postgres -n 2 $(OPTIONS)

faults: $(VENV)/dev.installed
	$(BIN)/python -m tests.faults.storm $(OPTIONS)

bench: $(VENV)/dev.installed
	@$(BIN)/python -m tests.benchmarks $(OPTIONS)

check: $(VENV)/dev.installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
	export KONEKTOR_HOME="$$(mktemp -d)" DATABASE_URL= && trap 'rm -r "$$KONEKTOR_HOME"' EXIT && \
		$(BIN)/konektor makemigrations --check --dry-run && \
		$(BIN)/konektor spectacular --validate --fail-on-warn --file /dev/null

wheel: $(VENV)/dev.installed
	rm -f dist/konektor-*.whl
	$(BIN)/python -m pip wheel --quiet --disable-pip-version-check --no-deps --wheel-dir dist .
	$(BIN)/python -m tests.whole.installing dist/konektor-*.whl

real-model: $(VENV)/base.installed
	@$(BIN)/python -m scripts.real_model $(if $(URL),--url "$(URL)") $(if $(MODEL),--model "$(MODEL)")

screenshots: $(VENV)/dev.installed
	@$(BIN)/python -m scripts.screenshots
	@$(BIN)/python -m scripts.speed_chart

stored-data: $(VENV)/dev.installed
	@$(BIN)/python -m tests.stored.making

requirements: | $(BIN)/pip
	$(PIP_INSTALL) uv
	$(COMPILE) -o requirements/base.txt
	$(COMPILE) --extra dev -c requirements/base.txt -o requirements/dev.txt

$(BIN)/pip:
	@"$(PYTHON)" -c '$(NEW_ENOUGH)' 2>/dev/null || { \
		echo "Konektor needs Python 3.11 or newer. Install it, or name it: make PYTHON=/path/to/python3"; \
		exit 1; } >&2
	@"$(PYTHON)" -m venv $(VENV) || { \
		echo "This Python cannot make a virtual environment. On Debian or Ubuntu: apt install python3-venv"; \
		exit 1; } >&2

$(VENV)/%.installed: requirements/%.txt | $(BIN)/pip
	@echo "Installing $< into $(VENV). This takes a minute, once."
	@$(PIP_INSTALL) -r $<
	@$(PIP_INSTALL) --no-deps --editable .
	@touch $@ $(VENV)/base.installed
