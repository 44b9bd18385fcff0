.PHONY: agent-build agent-push check-azure bench-scaler

AGENT_TAG = $(or $(AGENT_IMG),paddock-agent:$(VERSION))

agent-build: ## Build the agent's image as AGENT_IMG
	$(CONTAINER_TOOL) build --tag $(AGENT_TAG) images/agent

agent-push: ## Push AGENT_IMG
	$(CONTAINER_TOOL) push $(AGENT_TAG)

check-azure: ## Check paddock's calls against a real pool: set AZP_URL, AZP_POOL and AZP_TOKEN
	cargo test --locked --lib -- --ignored a_real_organization

bench-scaler: tools build ## Measure the built-in scaler's delay and its requests, in about three minutes
	@$(BIN)/bench-scaler
