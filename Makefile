# Every target sets up what it needs under .venv and .tools. Only test-full needs root, and Debian.
PYTHON ?= python3
BIN := .venv/bin
READY := .venv/.ready
export REGOGATE_TOOLS ?= $(CURDIR)/.tools
OPA = $$($(BIN)/python -m regogate.runtime.programs opa)
REGAL = $$($(BIN)/python -m regogate.runtime.programs regal)
SUDO = $$(test "$$(id -u)" = 0 || echo sudo)
# pip's output is shown only if it fails.
install = $(BIN)/pip install --quiet --disable-pip-version-check $(1) > .venv/pip.log 2>&1 || { cat .venv/pip.log >&2; exit 1; }
SYSTEM_PACKAGES := chromium iproute2 iputils-ping nftables pgbouncer wireguard-go wireguard-tools zsh

.PHONY: demo test test-full lint format bench bench-endurance bench-injection bench-policy bench-tokens chaos generate lock clean opa

demo: opa
	@$(BIN)/regogate demo

test: opa
	$(BIN)/regogate policy test --bundle rego --threshold 95
	$(BIN)/pytest -n 2 --dist loadfile

test-full: opa
	$(SUDO) apt-get update -qq
	$(SUDO) apt-get install -y -qq --no-install-recommends $(SYSTEM_PACKAGES)
	$(BIN)/pytest -m "full and not root" -n 2 --dist loadfile --no-loadscope-reorder
	$(BIN)/pytest --store postgres -n 2 --dist loadfile
	$(SUDO) env "REGOGATE_TOOLS=$(REGOGATE_TOOLS)" PYTHONDONTWRITEBYTECODE=1 $(BIN)/pytest -p no:cacheprovider -m root -n 2 --dist loadfile

lint: opa
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-logo
	"$(OPA)" fmt --fail --diff rego gateway/regogate/policy
	$(BIN)/regogate policy check --bundle rego
	$(BIN)/regogate policy probe --bundle rego
	"$(OPA)" check --strict gateway/regogate/policy/lint.rego
	REGAL_DISABLE_VERSION_CHECK=1 "$(REGAL)" lint rego

format: opa
	$(BIN)/ruff check --quiet --fix-only .
	$(BIN)/ruff format .
	"$(OPA)" fmt --write rego gateway/regogate/policy

# Runs each benchmark, also after one has missed its target.
measure = status=0; for name in $(1); do PYTHONPATH=tests $(BIN)/python -m benchmarks.$$name $(OPTIONS) || status=1; done; exit $$status

# For a quick figure: make bench ONLY=whole_path OPTIONS="--only http fastmcp --rounds 3 --seconds 1"
bench: opa
	@$(call measure,$(or $(ONLY),whole_path store_traffic scaling large_session many_tools hook))

bench-endurance: opa
	@$(call measure,endurance)

bench-injection: opa
	PYTHONPATH=tests $(BIN)/python -m benchmarks.injection

# To record once and measure often: make bench-policy ONLY=suggest_rules OPTIONS="--calls 5000 --keep ../traffic"
bench-policy: opa
	@$(call measure,$(or $(ONLY),replay_calls suggest_rules verify_log))

bench-tokens: opa
	@$(call measure,large_results hostile_text accuracy)

chaos: opa
	PYTHONPATH=tests $(BIN)/python -m chaos

# Run after adding a public name. RECORD=1 also records this version's store; see docs/compatibility.md.
generate: opa
	PYTHONPATH=tests $(BIN)/python -m compatibility $(if $(RECORD),--record)

# Run after changing dependencies. The `names` extra is pinned in tests/environments/names.txt.
lock: $(READY)
	$(BIN)/uv export --quiet --no-header --no-emit-project --all-groups --extra tracing --output-file requirements.txt
	rm uv.lock

clean:
	rm -rf .venv .tools dist

# The link lets `regogate`, in the activated .venv, find this OPA and not download another.
opa: $(READY)
	@opa="$(OPA)" && test -x "$$opa" && case "$$opa" in "$(REGOGATE_TOOLS)"/*) ln -sf "$$opa" $(BIN)/opa;; esac

$(READY): requirements.txt pyproject.toml
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "Python 3.11 or later is needed: make PYTHON=python3.11")'
	@echo "Setting up .venv, which takes about a minute the first time"
	@test -x $(BIN)/pip || $(PYTHON) -m venv .venv
	@$(call install,--require-hashes -r requirements.txt)
	@$(call install,--no-deps --no-build-isolation -e .)
	@touch $@
