.PHONY: bench

bench: tools ## Measure paddock beside its peers; ARGS picks parts, such as ARGS=targets
	cargo build --locked --release --bin bench --bin paddock --bin paddock-bundle --bin kubefedctl \
		--bin lend-sockets --bin traffic
	ulimit -n "$$(ulimit -Hn)"; PATH=$$PATH:/usr/sbin $(TARGET_DIR)/release/bench --json $(TARGET_DIR)/bench.json $(ARGS)
