# Bundles, the catalog, and the tests on a real cluster. docs/contributors/releasing.md shows them in order.

# Bundle and catalog images go beside IMG: example.com/team/paddock:1.0.0 gives example.com/team/paddock-bundle:v1.0.0.
image_folder = $(patsubst ./,,$(dir $(1)))
BUNDLE_IMG ?= $(call image_folder,$(IMG))$(PACKAGE)-bundle:v$(VERSION)
CATALOG_IMG ?= $(call image_folder,$(BUNDLE_IMG))paddock-catalog:latest
CATALOG_DIR ?= catalog
OPM_IMG ?= quay.io/operator-framework/opm:v1.73.0
DIST ?= dist

PADDOCK_BUNDLE = $(BIN)/paddock-bundle
PACKAGES = $(patsubst manifests/%/package.yaml,%,$(wildcard manifests/*/package.yaml))
REGISTRY_FLAGS ?= $(if $(filter-out 0 false,$(PLAIN_HTTP)),--plain-http)

generate_bundle = $(PADDOCK_BUNDLE) generate --package manifests/$(1)/package.yaml --manifests manifests/$(1) \
	--templates templates --version $(VERSION) --out bundle/$(1) \
	--dockerfile $(if $(filter paddock,$(1)),bundle,bundle.$(1)).Dockerfile \
	$(if $(CHANNELS),--channels '$(CHANNELS)') $(if $(DEFAULT_CHANNEL),--default-channel '$(DEFAULT_CHANNEL)') \
	$(if $(REPLACES),--replaces '$(REPLACES)') $(if $(SKIPS),--skips '$(SKIPS)')

.PHONY: bundle bundle-check bundle-build bundle-push catalog-build catalog-push corpus e2e

bundle: manifests ## Render bundle/PACKAGE for IMG and VERSION; takes CHANNELS, DEFAULT_CHANNEL, REPLACES and SKIPS
	$(strip $(call generate_bundle,$(PACKAGE)))

bundle-check: build ## Fail if a bundle differs from what its manifests give
	$(foreach package,$(PACKAGES),$(strip $(call generate_bundle,$(package))) --check;)

bundle-build: build ## Build the image of bundle/PACKAGE, with no container engine
	$(PADDOCK_BUNDLE) build bundle/$(PACKAGE) --out $(DIST)/$(PACKAGE)-bundle

bundle-push: bundle-build ## Push it as BUNDLE_IMG; PLAIN_HTTP=1 for a registry without TLS
	$(PADDOCK_BUNDLE) push $(DIST)/$(PACKAGE)-bundle $(BUNDLE_IMG) $(REGISTRY_FLAGS)

catalog-build: build ## Add every package's bundle to CATALOG_DIR, and build its image on OPM_IMG
	$(PADDOCK_BUNDLE) catalog add $(CATALOG_DIR) bundle/$(PACKAGE) --image $(BUNDLE_IMG)
	$(foreach package,$(filter-out $(PACKAGE),$(PACKAGES)),$(PADDOCK_BUNDLE) catalog add $(CATALOG_DIR) bundle/$(package) \
		--image '$(call image_folder,$(BUNDLE_IMG)){package}-bundle:v{version}';)
	$(PADDOCK_BUNDLE) catalog build $(CATALOG_DIR) --base $(OPM_IMG) --out $(DIST)/catalog $(REGISTRY_FLAGS)

catalog-push: build ## Push what catalog-build made as CATALOG_IMG
	$(PADDOCK_BUNDLE) push $(DIST)/catalog $(CATALOG_IMG) $(REGISTRY_FLAGS)

corpus: ## Run paddock-bundle on the checkout of community-operators in CORPUS, beside opm and operator-sdk; takes ARGS
	@test -d '$(CORPUS)/operators' || { echo 'error: name a checkout of community-operators, as in make corpus CORPUS=DIR' >&2; exit 2; }
	cargo build --locked --release --bin corpus --bin paddock-bundle
	@$(TARGET_DIR)/release/corpus '$(CORPUS)' $(ARGS)

e2e: build ## Test on the cluster that KUBECONFIG names, which has OLM; SCENARIOS picks some
	BIN=$(BIN) VERSION=$(VERSION) DEFAULT_OPM_IMG=$(OPM_IMG) e2e/run $(SCENARIOS)
