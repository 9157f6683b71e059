# `make demo` and `make test` install all they need in .venv. uv obtains the interpreter that
# .python-version names, so `python3` may be any version.

UV := $(or $(shell command -v uv),.uv/bin/uv)
BIN := .venv/bin
PINS := requirements-dev.txt
INSTALL := "$(UV)" pip install --quiet --compile-bytecode --python $(BIN)/python

.PHONY: demo test lint format

demo: .venv/segue.installed
	$(BIN)/segue demo -o demo --overwrite

test: .venv/tools.installed
	OMP_NUM_THREADS=1 OPENBLAS_NUM_THREADS=1 $(BIN)/pytest -n auto --maxprocesses 4 --dist loadfile $(ARGS)

lint: .venv/tools.installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

format: .venv/tools.installed
	$(BIN)/ruff check --fix-only .
	$(BIN)/ruff format .

# This runs outside the checkout, where pyenv would otherwise demand the version in .python-version.
# Debian ships pip and venv as separate packages, and either one is enough.
.uv/bin/uv:
	cd / && { python3 -m pip install --quiet --target "$(CURDIR)/.uv" uv || \
	  { python3 -m venv "$(CURDIR)/.uv" && "$(CURDIR)/.uv/bin/python" -m pip install --quiet uv; }; }

.venv/created: .python-version | $(filter .uv/%,$(UV))
	"$(UV)" venv --quiet --clear .venv
	touch $@

# As constraints, the pins choose versions and install nothing, so the demo needs no torch.
.venv/segue.installed: pyproject.toml $(PINS) .venv/created | $(filter .uv/%,$(UV))
	$(INSTALL) --constraints $(PINS) --editable .
	touch $@

# Without CMAKE_ARGS, OpenTimelineIO's build selects another interpreter.
.venv/tools.installed: .venv/segue.installed
	@echo "Installing the test tools. The first run compiles OpenTimelineIO, which takes minutes."
	CMAKE_ARGS="-DPYTHON_EXECUTABLE=$(CURDIR)/$(BIN)/python" $(INSTALL) --requirements $(PINS)
	touch $@
