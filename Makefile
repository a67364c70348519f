# Every target does its own set-up. All it takes is Python 3.11 or newer.

PYTHON ?= python3
VENV := .venv
BIN := $(VENV)/bin
PIP_INSTALL := $(BIN)/python -m pip install --quiet --disable-pip-version-check
RUNTIME := $(VENV)/.runtime-installed
DEV := $(VENV)/.dev-installed
PEERS := build/peers
STUBS := baton/v1

.PHONY: help demo test e2e lint proto check-proto reference bench bench-travel bench-release bench-failover bench-nodes chaos soak simulate lock build/stubs

help: ## List the targets
	@awk -F ':.*## ' '/^[a-z0-9-]+:.*## / {printf "make %-15s %s\n", $$1, $$2}' Makefile

demo: $(RUNTIME) ## Replace every executor of a throwaway fleet while it runs
	$(BIN)/baton demo

test: lint check-proto ## Run every check and every test
	$(BIN)/pytest --numprocesses 2 --dist loadfile

e2e: $(DEV) ## Upgrade the chart under load: give CLUSTER=script, or REGISTRY=prefix for KUBECONFIG's
	$(BIN)/python -m e2e $(CLUSTER:%=--cluster %) $(REGISTRY:%=--registry %) $(OPTIONS)

lint: $(DEV) ## Check style, types and layers
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports --no-logo

bench: $(RUNTIME) $(PEERS)/installed ## Run Baton beside csp and bytewax; PARTS=... chooses some of the work
	$(BIN)/python -m loadtest.peers --python $(PEERS)/bin/python $(PARTS)

bench-travel: $(RUNTIME) ## Time the rebuilding of past cycles of programs that have run a million
	$(BIN)/python -m loadtest.travel

bench-release: $(RUNTIME) ## Measure releases under the reference load
	$(BIN)/python -m loadtest.release

bench-failover: $(RUNTIME) ## Measure failover after kill -9 under the reference load
	$(BIN)/python -m loadtest.failover

bench-nodes: $(RUNTIME) ## Time every node kind at two sizes; fails if one grows too fast
	$(BIN)/python -m loadtest.nodes

chaos: $(RUNTIME) ## Play 500 faults on a cluster and check every output; partitions need root
	$(BIN)/python -m loadtest.chaos

soak: $(RUNTIME) ## Watch memory and storage through 20 minutes of the reference load
	$(BIN)/python -m loadtest.soak

simulate: $(RUNTIME) ## Run 100,000 seeds of the simulation
	$(BIN)/python -m simulation --seeds 0:100000 --processes 2

reference: $(DEV) ## Regenerate the node reference and the SDK's typed calls from the declarations
	$(BIN)/python ops/node_reference.py > docs/nodes.md
	$(BIN)/python ops/python_calls.py > services/baton/sdk/graphs/calls.pyi

build/stubs: $(DEV)
	@rm -rf $@ && mkdir -p $@
	$(BIN)/python -m grpc_tools.protoc --proto_path=proto --python_out=$@ --grpc_python_out=$@ \
		--plugin=$(BIN)/protoc-gen-mypy --mypy_out=quiet:$@ \
		--plugin=$(BIN)/protoc-gen-mypy_grpc --mypy_grpc_out=quiet:$@ proto/$(STUBS)/*.proto
	@echo '"""The gRPC API, generated from proto/ by `make proto`."""' > $@/$(STUBS)/__init__.py

proto: build/stubs ## Regenerate the gRPC stubs from proto/
	rm -rf services/$(STUBS)
	cp -R $</$(STUBS) services/$(STUBS)

check-proto: build/stubs ## Lint proto/ and check that the stubs are current
	$(BIN)/buf lint proto
	@diff -r -x __pycache__ $</$(STUBS) services/$(STUBS) \
		|| { echo 'The gRPC stubs are out of date: run `make proto`.' >&2; exit 1; }

# Pins that still fit stay as they are; `make lock UPGRADE=--upgrade` moves them all.
LOCK := $(BIN)/uv pip compile --quiet --universal --python-version 3.11 --no-annotate \
	--custom-compile-command 'make lock' $(UPGRADE)

lock: | $(BIN)/pip ## Pin the dependencies of pyproject.toml in requirements/
	$(PIP_INSTALL) uv
	$(LOCK) pyproject.toml --group dev --output-file requirements/dev.txt
	$(LOCK) pyproject.toml --constraint requirements/dev.txt --output-file requirements/runtime.txt
	$(LOCK) --group peers --output-file requirements/peers.txt

$(BIN)/pip:
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11))' \
		|| { echo 'Baton needs Python 3.11 or newer. Name one: make PYTHON=python3.12 ...' >&2; exit 1; }
	$(PYTHON) -m venv $(VENV)

$(RUNTIME): requirements/runtime.txt pyproject.toml | $(BIN)/pip
	$(PIP_INSTALL) --requirement $<
	$(PIP_INSTALL) --no-deps --editable .
	@touch $@

$(PEERS)/installed: requirements/peers.txt
	$(PYTHON) -m venv $(PEERS)
	$(PEERS)/bin/python -m pip install --quiet --disable-pip-version-check --requirement $<
	@touch $@

$(DEV): requirements/dev.txt $(RUNTIME)
	$(PIP_INSTALL) --requirement $<
	@touch $@
