.PHONY: agent-build agent-push check-azure bench-scaler

# Where `paddock manifests` expects it: beside IMG.
AGENT_TAG = $(or $(AGENT_IMG),$(shell sed -E 's/@.*//; /:[^/]*$$/!s/$$/:$(VERSION)/; s/:([^/]*)$$/-agent:\1/' <<<'$(IMG)'))

agent-build: ## Build the agent's image as AGENT_IMG
	$(CONTAINER_TOOL) build --tag $(AGENT_TAG) images/agent

agent-push: ## Push AGENT_IMG
	$(CONTAINER_TOOL) push $(AGENT_TAG)

check-azure: ## Check paddock's calls against a real pool: set AZP_URL, AZP_POOL and AZP_TOKEN
	cargo test --locked --lib -- --ignored a_real_organization

bench-scaler: tools build ## Measure the built-in scaler's delay and its requests, in about three minutes
	@$(BIN)/bench-scaler
