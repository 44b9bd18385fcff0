# `make help` lists the targets. More are in make/.

VERSION ?= $(shell sed -n 's/^version = "\(.*\)"/\1/p' Cargo.toml | head -n 1)
IMG ?= paddock:$(VERSION)
PACKAGE ?= paddock
NAMESPACE ?= paddock-system
CONTAINER_TOOL ?= docker
KUBECTL ?= kubectl

TARGET_DIR := $(or $(CARGO_TARGET_DIR),target)
BIN := $(TARGET_DIR)/debug
MANIFESTS = $(BIN)/paddock manifests --package $(PACKAGE) --namespace $(NAMESPACE) --image $(IMG) \
	$(if $(AGENT_IMG),--agent-image $(AGENT_IMG)) $(MANIFEST_ARGS)

write_chart = $(BIN)/paddock manifests --package $(1) --image $(IMG) $(if $(AGENT_IMG),--agent-image $(AGENT_IMG)) --chart $(2)

SHELL := bash
.SHELLFLAGS := -euo pipefail -c
export PATH := $(if $(KUBEBUILDER_ASSETS),$(KUBEBUILDER_ASSETS):)$(PATH):$(CURDIR)/.tools/bin

.PHONY: help build tools test lint lint-shell demo manifests install uninstall deploy undeploy run docker-build docker-push

help: ## List the targets
	@grep -hE '^[a-z0-9-]+:.*## ' $(MAKEFILE_LIST) | sed -E 's/:.*## /\t/' | awk -F'\t' '{ printf "  %-17s %s\n", $$1, $$2 }'

build: ## Build the programs and the testbed
	cargo build --locked

tools: ## Find or install etcd, kube-apiserver, kube-controller-manager and kubectl
	@hack/install-tools

test: tools build ## Run all tests, against real API servers on loopback; ARGS picks some by name
	@hack/test $(ARGS)

lint: ## Check the format, and run clippy with warnings denied
	cargo fmt --all --check
	cargo clippy --locked --all-targets -- --deny warnings

# The second list is of files that are sourced. The scenarios split the output of commands into words on purpose.
lint-shell: ## Run shellcheck on the shell scripts
	grep -rlE '^#!/.*sh$$' .ci e2e fuzz/instrument hack images src testbed | xargs shellcheck --severity=warning --external-sources
	shellcheck --severity=warning --shell=bash --exclude=SC2046 e2e/lib.sh e2e/scenarios/*.sh testbed/agent/bin/call.sh

demo: tools build ## Show paddock at work on a local control plane
	@$(BIN)/demo

manifests: build ## Write manifests/PACKAGE, charts/PACKAGE and the reference page from the code
	$(MANIFESTS) --out manifests/$(PACKAGE)
	$(call write_chart,$(PACKAGE),charts/$(PACKAGE))
	$(MANIFESTS) --reference >docs/reference/$(PACKAGE).md

install: build ## Install the CRDs in the current cluster
	$(MANIFESTS) --only crds | $(KUBECTL) apply --server-side --force-conflicts -f -

uninstall: build ## Remove the CRDs, and with them every resource of their kinds; run it before undeploy
	$(MANIFESTS) --only crds | $(KUBECTL) delete --ignore-not-found -f -

deploy: build ## Install the CRDs and run IMG in the current cluster
	$(MANIFESTS) | $(KUBECTL) apply --server-side --force-conflicts -f -

undeploy: build ## Remove the operator; keep the CRDs, the admin's policy and all that it made
	$(MANIFESTS) --only operator | $(KUBECTL) delete --ignore-not-found -f -

run: build ## Run the operator here, against the current cluster
	$(KUBECTL) create namespace $(NAMESPACE) --dry-run=client -o yaml | $(KUBECTL) apply --server-side -f -
	$(BIN)/paddock run --namespace $(NAMESPACE) $(ARGS)

docker-build: ## Build the operator's image as IMG; BUILD_ARGS takes NAME=VALUE words
	$(CONTAINER_TOOL) build $(addprefix --build-arg ,$(BUILD_ARGS)) --tag $(IMG) .

docker-push: ## Push IMG
	$(CONTAINER_TOOL) push $(IMG)

-include make/*.mk
