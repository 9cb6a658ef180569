# Each target sets up what it needs: Python packages in .venv, and other programs in the user's cache folder.
PYTHON ?= python3
BIN := .venv/bin
READY := .venv/.ready

.PHONY: help check test demo lint schema sdks proto bench soak conformance windows dist lock tools

help: ## List the targets
	@awk -F ':.*## ' '/^[a-z]+:.*## / {printf "make %-12s %s\n", $$1, $$2}' Makefile
	@echo "make test-SUBJECT Run the integration tests of one subject: $(SUBJECTS)"

check: lint ## Lint, and run the tests that need no cluster
	$(BIN)/pytest --numprocesses=auto --maxprocesses=4 --quiet tests $(ARGS)

test: tools ## Run the unit and integration tests; ARGS go to pytest
	$(BIN)/pytest --numprocesses=auto --maxprocesses=4 --dist=worksteal $(ARGS)

# Subjects, each small enough to run after every change to it. Every integration test is in one.
FILES = $(wildcard $(1:%=integration/%.py))
corpus := $(call FILES,components/test_corpus foresight/test_corpus oracle/test_corpus)
like-helm := $(call FILES,components/test_against_helm)
releases := $(call FILES,components/test_release*)
charts := $(filter-out $(corpus) $(like-helm) $(releases),$(call FILES,components/test_*))
guards := $(call FILES,$(addprefix lifecycle/test_,data_guard loss paths right_cluster secrets))
state := $(call FILES,lifecycle/test_switching lifecycle/test_migration)
objects := $(filter-out $(guards) $(state),$(call FILES,lifecycle/test_*))
oracle := $(filter-out $(corpus),$(call FILES,oracle/test_*))
cluster := $(call FILES,cluster/test_* faults/test_*)
foresight := $(filter-out $(corpus),$(call FILES,foresight/test_*))
waiting := $(call FILES,waiting/test_*)
stand-in := $(call FILES,standin/test_*)
sdks := $(call FILES,schema/test_* languages/test_*)
histories := $(call FILES,histories/test_*)
day-two := $(call FILES,day_two/test_*)
adopt := $(call FILES,adopt/test_*)
packaging := $(call FILES,test_*)
real-node := $(call FILES,real_node/test_*)
SUBJECTS := objects adopt day-two guards state foresight waiting cluster oracle charts releases like-helm corpus stand-in sdks histories packaging real-node

.PHONY: $(SUBJECTS:%=test-%)
$(SUBJECTS:%=test-%): test-%: tools
	$(BIN)/pytest --numprocesses=auto --maxprocesses=4 --dist=worksteal $($*) $(ARGS)

demo: tools ## Deploy, break and repair a small application on a throwaway cluster
	@$(BIN)/python -m integration.demo

lint: $(READY) ## Check style, types, the layers and where kinds are named
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports
	$(BIN)/python lint/kind_names.py

schema: $(READY) ## Generate schema.json from a real API server
	$(BIN)/python -m integration.generate_schema

sdks: $(READY) ## Generate each language's SDK in sdks/ and check it; needs npm and Maven
	$(BIN)/python -m integration.languages $(ARGS)

proto: $(READY) ## Generate proto/ from the pinned pulumi package
	$(BIN)/python proto/generate.py

bench: $(READY) ## Measure speed and memory
	$(BIN)/python -m integration.bench $(ARGS)

soak: tools ## Play random histories of a stack against the provider's promises; try ARGS=--help
	@$(BIN)/python -m integration.histories $(ARGS)

conformance: $(READY) ## Check a plugin against the engine's contract; try ARGS=--help
	@$(BIN)/python -m integration.conformance $(ARGS)

windows: $(READY) ## Check the plugin on Python for Windows; needs Wine
	@$(BIN)/python -m integration.windows $(ARGS)

dist: $(READY) ## Build the wheel, and the archive for `pulumi plugin install`
	$(BIN)/python release/build_self_contained.py

lock: $(READY) ## Lock the self-contained archive's dependencies; ARGS=--upgrade takes the newest
	$(BIN)/uv pip compile --quiet --universal --python-version=3.11 --generate-hashes --custom-compile-command='make lock' \
		pyproject.toml --group=bundler --output-file=release/requirements.txt $(ARGS)

tools: $(READY) ## Install Kubernetes, a container runtime and Pulumi, unless they are on PATH
	@$(BIN)/python -m integration.harness.tools etcd kube-apiserver kubectl helm kustomize pulumi pulumi-language-yaml
	@$(BIN)/python -m integration.harness.sandbox

$(READY): pyproject.toml pulumi_resource_kube/__init__.py
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "Python 3.11 or later is needed: pass PYTHON=...")'
	test -x $(BIN)/pip || $(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --disable-pip-version-check --editable '.[dev]'
	@touch $@
