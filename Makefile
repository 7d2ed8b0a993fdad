.DEFAULT_GOAL := help
PYTHON ?= python3
BIN := .venv/bin
# Debian's Python has no pip or ensurepip unless these packages are installed.
NEEDS := sudo apt-get update && sudo apt-get install -y python3-venv

.PHONY: help setup demo test test-slow test-deployment test-long chaos bench-claims bench-recall bench-scaling lint format lock schema

help: ## List the targets
	@awk -F':.*## ' '/^[a-z-]+:.*## / {printf "%-17s %s\n", $$1, $$2}' $(MAKEFILE_LIST)

setup: .venv/ready ## Install labwright and its locked dependencies into .venv

demo: setup ## Run a whole study with recorded model replies and live experiments
	@$(BIN)/labwright demo

test: lint ## Lint, type-check and run the tests
	$(BIN)/pytest -n 2 --dist worksteal

test-slow: .venv/extras ## Test the demo, and studies that are killed or share a home
	$(BIN)/pytest -m slow

test-deployment: setup .tools/ready ## Test Nomad, the chart and a short chaos run
	$(BIN)/pytest -m "deployment and not long"

test-long: .venv/extras .tools/ready ## Run the full-size checks
	$(BIN)/pytest -m long

chaos: setup .tools/ready ## Run 20 studies on a three-node cluster through 200 faults
	$(BIN)/pytest -s -m long tests/deployment/test_chaos.py

bench-claims: setup ## Simulate how often each rule claims a false gain
	$(BIN)/python -m labwright.tools.benchmarks.claims

bench-recall: setup ## Measure how well and how fast memory recalls
	$(BIN)/python -m labwright.tools.benchmarks.recall

bench-scaling: setup ## Measure the throughput of 1, 2 and 4 replicas
	$(BIN)/python -m labwright.tools.benchmarks.scaling

lint: .venv/extras ## Check style, types and the direction of imports
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

format: setup ## Format the code
	$(BIN)/ruff check --fix-only .
	$(BIN)/ruff format .

# uv.lock names the registry that it came from, so only its export is kept.
lock: $(BIN)/uv ## Update the lock files from pyproject.toml
	$(BIN)/uv export --quiet --no-emit-project --no-header --output-file requirements.lock
	$(BIN)/uv export --quiet --no-emit-project --no-header --no-dev --all-extras --output-file extras.lock

schema: setup ## Regenerate the events' schemas and the NATS users
	$(BIN)/python -m labwright.tools.schema

$(BIN)/uv:
	$(PYTHON) -m venv --without-pip .venv
	sh infra/install-uv.sh $(BIN)/python || { echo "Could not install uv. Run: $(NEEDS)"; exit 1; }

.venv/ready: requirements.lock pyproject.toml | $(BIN)/uv
	$(BIN)/uv pip sync --quiet --python $(BIN)/python --compile-bytecode --require-hashes requirements.lock
	$(BIN)/uv pip install --quiet --python $(BIN)/python --no-deps --editable .
	@touch $@

# The outside coding agents' libraries take over 300 MB, and only the checks need them.
.venv/extras: extras.lock .venv/ready
	$(BIN)/uv pip install --quiet --python $(BIN)/python --compile-bytecode --require-hashes -r extras.lock
	@touch $@

# kubernetes-validate has an environment of its own, since it pins packages that we use.
.tools/ready: | $(BIN)/uv
	@command -v micromamba >/dev/null || { echo "Nomad and Helm come from conda-forge: install micromamba."; exit 1; }
	micromamba create --quiet --yes --prefix "$(CURDIR)/.tools" --channel conda-forge nomad=1.11 kubernetes-helm
	UV_TOOL_DIR=.tools/python UV_TOOL_BIN_DIR=.tools/bin $(BIN)/uv tool install --quiet --python $(BIN)/python kubernetes-validate
	sh tests/deployment/fetch-nats.sh .tools/bin
	@touch $@
