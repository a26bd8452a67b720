# Every target sets up what it needs under .venv and .tools. Only test-full may need root, for Chromium.
PYTHON ?= python3
BIN := .venv/bin
READY := .venv/.ready
export REGOGATE_TOOLS ?= $(CURDIR)/.tools
OPA = $$($(BIN)/python -m regogate.runtime.programs opa)
REGAL = $$($(BIN)/python -m regogate.runtime.programs regal)
SUDO = $$(test "$$(id -u)" = 0 || echo sudo)

.PHONY: demo test test-full lint format bench bench-tokens lock clean opa

demo: opa
	@$(BIN)/regogate demo

test: opa
	"$(OPA)" test --fail-on-empty rego
	$(BIN)/pytest -n 2 --dist loadfile

test-full: opa
	@command -v chromium >/dev/null || { $(SUDO) apt-get update -qq && $(SUDO) apt-get install -y -qq chromium; }
	$(BIN)/pytest -m full -n 2 --dist loadfile

lint: opa
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-logo
	"$(OPA)" fmt --fail --diff rego gateway/regogate/policy
	"$(OPA)" check --strict --bundle rego
	"$(OPA)" check --strict gateway/regogate/policy/lint.rego
	REGAL_DISABLE_VERSION_CHECK=1 "$(REGAL)" lint rego

format: opa
	$(BIN)/ruff check --quiet --fix-only .
	$(BIN)/ruff format .
	"$(OPA)" fmt --write rego gateway/regogate/policy

bench: opa
	PYTHONPATH=tests $(BIN)/python -m benchmarks.whole_path
	PYTHONPATH=tests $(BIN)/python -m benchmarks.many_tools

bench-tokens: opa
	PYTHONPATH=tests $(BIN)/python -m benchmarks.large_results
	PYTHONPATH=tests $(BIN)/python -m benchmarks.hostile_text

# Run after changing dependencies. Needs uv.
lock:
	uv export --quiet --no-header --no-emit-project --all-groups --all-extras --output-file requirements.txt
	rm uv.lock

clean:
	rm -rf .venv .tools dist

opa: $(READY)
	@test -x "$(OPA)"

$(READY): requirements.txt pyproject.toml
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "Python 3.11 or later is needed: make PYTHON=python3.11")'
	@echo "Setting up .venv, which takes about a minute the first time"
	@test -x $(BIN)/pip || $(PYTHON) -m venv .venv
	@$(BIN)/pip install --quiet --disable-pip-version-check --require-hashes -r requirements.txt
	@$(BIN)/pip install --quiet --disable-pip-version-check --no-deps --no-build-isolation -e .
	@touch $@
