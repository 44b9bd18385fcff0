FUZZ_TARGETS ?= $(notdir $(wildcard fuzz/seeds/*))
FUZZ_SECONDS ?= 600

.PHONY: fuzz

# Starting from paddock's lock file, the fuzzer gets the versions that we ship.
fuzz: ## Fuzz each parser in FUZZ_TARGETS for FUZZ_SECONDS; needs a C++ compiler
	cp Cargo.lock fuzz/
	RUSTC_WRAPPER=$(CURDIR)/fuzz/instrument cargo build --manifest-path fuzz/Cargo.toml --target-dir fuzz/target
	for target in $(FUZZ_TARGETS); do \
		mkdir -p fuzz/corpus/$$target; \
		FUZZ_TARGET=$$target fuzz/target/debug/paddock-fuzz fuzz/corpus/$$target fuzz/seeds/$$target \
			-max_total_time=$(FUZZ_SECONDS) -timeout=30 -artifact_prefix=fuzz/seeds/$$target/; \
	done
