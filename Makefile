VERSION := $(shell sed -n 's/^version = "\(.*\)"/\1/p' Cargo.toml)
ARCH := $(shell uname -m)
PLATFORM := $(shell uname -s | tr A-Z a-z)-$(ARCH)
TOOLCHAIN = python3 scripts/toolchain.py
TARGET = $(or $(CARGO_TARGET_DIR),target)
LIBRARY = librabbit_json_nif.$(if $(filter darwin-%,$(PLATFORM)),dylib,so)

# All broker tests run on the oldest series and on the newest. Those between get the tests of what differs from
# one series to the next: the store, the message's container, and how plugins, commands and routes are loaded.
OLDEST = 3.12.13
BETWEEN = 3.13.7 4.1.3
NEWEST = 4.2.5
SERIES_TESTS = $(patsubst %,test/%.test.js,apply docs installing lifecycle migration protocols removals routing)
NODE_TEST = node --test --test-reporter=spec --test-concurrency=2
TEST_LIBRARIES = cargo test --locked -p json-filter-engine -p json-exchange-workers

.DEFAULT_GOAL = dist
.DELETE_ON_ERROR:
# Targets share build/stage, and cargo uses every core anyway.
.NOTPARALLEL:

include erlang.mk

help: ## List these targets
	@sed -n 's/^\([a-z-]*\):.* ## \(.*\)/\1|\2/p' $(MAKEFILE_LIST) | awk -F'|' '{ printf "%-16s%s\n", $$1, $$2 }'

dist: build/ebin ## Build the plugin into plugins/
	cargo build --release --locked -p rabbit-json-nif
	$(call archive,$(TARGET)/release/$(LIBRARY),plugins)

release: PORTABLE = $(TARGET)/$(ARCH)-unknown-linux-gnu/release
release: TARBALL = json-filter-$(VERSION)-$(PLATFORM).tar.gz
release: build/ebin ## Build the plugin and json-filter for glibc 2.28 and later into build/release/ARCH/, optionally for ARCH=aarch64
	scripts/portable-build.sh $(ARCH) $(TARGET)
	$(call archive,$(PORTABLE)/$(LIBRARY),build/release/$(ARCH))
	tar -czf build/release/$(ARCH)/$(TARBALL) --owner=0 --group=0 LICENSE -C $(PORTABLE) json-filter
	cd build/release/$(ARCH) && sha256sum $(ARCHIVE).ez $(TARBALL) > $(PLATFORM).sha256

cli: ## Build json-filter into target/release/
	cargo build --release --locked -p json-filter

node_modules: FORCE
	@folder=$$($(TOOLCHAIN) node_modules) && ln -sfn "$$folder/node_modules" $@

demo: dist node_modules ## Route a few messages through a throwaway broker
	node scripts/throwaway-broker.js examples/contacts.js

run: dist example-plugin node_modules ## Keep a throwaway broker up, and print its URLs
	node scripts/throwaway-broker.js

test: test-rust eunit test-broker ## Run the Rust, EUnit and broker tests

test-all: test test-series test-slow ## Add the other series, clusters, the browser and a short soak

# json-filter is tested as `make cli` builds it, or its TLS and YAML would be compiled twice.
test-rust:
	$(TEST_LIBRARIES)
	cargo test --release --locked -p json-filter

test-broker: dist cli example-plugin node_modules ## Run the broker tests, optionally on SERIES=4.1.3 or RABBITMQ_HOME=folder
	SERIES=$(or $(SERIES),$(NEWEST)) $(NODE_TEST) test/*.test.js

test-series: dist cli example-plugin node_modules
	SERIES=$(OLDEST) $(NODE_TEST) $(filter-out %/alerts.test.js %/archive.test.js,$(wildcard test/*.test.js))
	for series in $(BETWEEN); do SERIES=$$series $(NODE_TEST) $(SERIES_TESTS) || exit; done

# The cluster's tests hold nodes to deadlines, so they have the machine to themselves.
CLUSTER_TEST = test/slow/cluster.test.js
test-slow: dist cli example-plugin node_modules
	for series in $(NEWEST) $(OLDEST); do SERIES=$$series $(NODE_TEST) $(CLUSTER_TEST) || exit; done
	SERIES=$(NEWEST) $(NODE_TEST) $(filter-out $(CLUSTER_TEST),$(wildcard test/slow/*.test.js))
	SERIES=$(OLDEST) $(NODE_TEST) test/slow/browser.test.js test/slow/memory.test.js
	node test/soak/soak.js 1

conformance: ## Run the suites of JSON, JMESPath and EventBridge, from SUITES=folder
	$(if $(SUITES),,$(error set SUITES to a folder that holds json-parsing/ jmespath/ and eventbridge/))
	SUITES="$(abspath $(SUITES))" $(TEST_LIBRARIES) --test engine -- --ignored --nocapture

soak: dist cli node_modules ## Torment three nodes for MINUTES=20
	node test/soak/soak.js $(or $(MINUTES),20)

fuzz: ## Run each fuzz target for FUZZ_SECONDS=600
	scripts/fuzz.sh $(or $(FUZZ_SECONDS),600)

bench: dist cli node_modules ## Print the tables of docs/performance.md, or those of ONLY="name ..."
	cargo build --release --locked -p json-filter-bench
	node bench/run.js $(ONLY)

clippy:
	cargo clippy --locked --workspace --all-targets -- -D warnings
	cargo clippy --locked --manifest-path native/fuzz/Cargo.toml --target-dir $(TARGET) -- -D warnings

# What `make lint test` would have to compile. It writes nothing that a broker test reads.
warm-up: build/broker.plt clippy
	$(TEST_LIBRARIES) --no-run

lint: lint-quick lint-erlang clippy ## Run the linters and the type checkers

# Those that compile nothing.
lint-quick: node_modules
	cargo fmt --all --check
	cargo fmt --manifest-path native/fuzz/Cargo.toml --check
	node_modules/.bin/eslint --max-warnings 0 .
	node_modules/.bin/prettier --check --log-level warn '**/*.js' 'erlang/**/*.css'
	node_modules/.bin/tsc
	linters=$$($(TOOLCHAIN) linters)/bin && $$linters/shellcheck .ci/run scripts/*.sh && PATH=$$linters:$$PATH actionlint

clean: ## Remove what was built, but not the tools in the cache
	rm -rf build plugins node_modules target native/fuzz/target

.PHONY: help dist release cli demo run test test-all test-rust test-broker test-series test-slow \
	conformance soak fuzz bench clippy warm-up lint lint-quick clean
