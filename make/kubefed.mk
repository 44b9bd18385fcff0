.PHONY: demo-kubefed

demo-kubefed: tools build ## Spread an application over two local members, and halt a bad release; KEEP=1 leaves them running
	@$(BIN)/demo-kubefed $(if $(filter-out 0 false,$(KEEP)),--keep)
