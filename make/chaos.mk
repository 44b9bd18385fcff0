.PHONY: chaos

chaos: tools build ## Break things on purpose while the invariants are watched; takes SEED, ROUNDS, FROM, LANES and ONLY
	@$(BIN)/chaos $(if $(SEED),--seed $(SEED)) $(if $(ROUNDS),--rounds $(ROUNDS)) $(if $(FROM),--from $(FROM)) \
		$(if $(LANES),--lanes $(LANES)) $(if $(ONLY),--only $(ONLY))
