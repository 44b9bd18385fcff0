.PHONY: chart-build chart-push

# Charts go beside IMG: example.com/team/paddock:1.0.0 gives oci://example.com/team/charts/paddock.
CHART_REPOSITORY ?= oci://$(call image_folder,$(IMG))charts

chart-build: build ## Package the Helm chart of PACKAGE for IMG and VERSION in DIST; needs helm
	$(call write_chart,$(PACKAGE),$(DIST)/charts/$(PACKAGE))
	helm lint --strict $(DIST)/charts/$(PACKAGE)
	helm package $(DIST)/charts/$(PACKAGE) --version $(VERSION) --app-version $(VERSION) --destination $(DIST)

chart-push: chart-build ## Push it to CHART_REPOSITORY; PLAIN_HTTP=1 for a registry without TLS
	helm push $(DIST)/$(PACKAGE)-$(VERSION).tgz $(CHART_REPOSITORY) $(REGISTRY_FLAGS)
