.PHONY: bench

bench: tools ## Measure paddock beside its peers; ARGS picks parts, such as ARGS=targets
	cargo build --locked --release --bin bench --bin paddock --bin paddock-bundle --bin kubefedctl
	ulimit -n "$$(ulimit -Hn)"; $(BIN)/../release/bench --json $(BIN)/../bench.json $(ARGS)
