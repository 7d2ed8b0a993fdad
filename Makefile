.DEFAULT_GOAL := help
PYTHON ?= python3
BIN := .venv/bin
# Debian's Python has no pip or ensurepip unless these packages are installed.
NEEDS := sudo apt-get update && sudo apt-get install -y python3-venv

.PHONY: help setup demo test test-long bench-claims bench-recall lint format lock schema

help: ## List the targets
	@awk -F':.*## ' '/^[a-z-]+:.*## / {printf "%-13s %s\n", $$1, $$2}' $(MAKEFILE_LIST)

setup: .venv/ready ## Install labwright and its locked dependencies into .venv

demo: setup ## Run a whole study with recorded model replies and live experiments
	@$(BIN)/labwright demo

test: lint ## Lint, type-check and run the tests
	$(BIN)/pytest -n 2 --dist worksteal

test-long: .venv/extras ## Run the full-size checks
	$(BIN)/pytest -m long

bench-claims: setup ## Simulate how often each rule claims a false gain
	$(BIN)/python -m labwright.tools.benchmarks.claims

bench-recall: setup ## Measure how well and how fast memory recalls
	$(BIN)/python -m labwright.tools.benchmarks.recall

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

schema: setup ## Regenerate the events' JSON Schema
	$(BIN)/python -m labwright.tools.schema > docs/events.schema.json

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
