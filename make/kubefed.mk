.PHONY: demo-kubefed

demo-kubefed: tools build ## Spread an application over two local member clusters; KEEP=1 leaves them running
	@$(BIN)/demo-kubefed $(if $(filter-out 0 false,$(KEEP)),--keep)
