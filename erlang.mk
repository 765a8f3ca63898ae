# The Erlang half: beams, archives, EUnit, xref and Dialyzer.
#
# It compiles against an installed broker: 3.12 on OTP 25, whose beams every later series loads,
# or the one in RABBITMQ_HOME with the Erlang on PATH.

APP = rabbitmq_json_exchange
EXAMPLE = rabbitmq_json_signed_filter
# The broker takes all before a folder's last dash for the application's name.
ARCHIVE = $(APP)-$(VERSION)+$(subst -,.,$(PLATFORM))

ifdef RABBITMQ_HOME
BROKER = $(RABBITMQ_HOME)
OTP_BIN =
else
# Asked once, and only by the targets that need it.
OTP = $(eval OTP := $(or $(shell $(TOOLCHAIN) rabbitmq-3.12.13),$(error cannot install the broker)))$(OTP)
BROKER = $(OTP)/lib/rabbitmq
OTP_BIN = $(OTP)/bin:
endif
WITH_OTP = PATH="$(OTP_BIN)$$PATH" ERL_LIBS="$(BROKER)/plugins"
ERLC = $(WITH_OTP) erlc -Werror +debug_info +deterministic +warn_export_vars +warn_shadow_vars +warn_unused_import \
	-pa build/cli
STAGE = build/stage/$(ARCHIVE)
EXAMPLE_STAGE = build/stage/$(EXAMPLE)-$(VERSION)
CLI_BEHAVIOUR = Elixir.RabbitMQ.CLI.CommandBehaviour.beam

# Holds which broker the beams are for, and changes when that does.
build/broker: FORCE
	@mkdir -p build
	@echo "$(BROKER)" | cmp -s - $@ || echo "$(BROKER)" > $@

# The behaviour of commands is only to be had from inside rabbitmqctl.
build/cli/$(CLI_BEHAVIOUR): build/broker
	@mkdir -p $(@D)
	@python3 -c 'import sys, zipfile; z = zipfile.ZipFile(sys.argv[1]); \
		sys.stdout.buffer.write(z.read(next(n for n in z.namelist() if n.endswith(sys.argv[2]))))' \
		"$(BROKER)/escript/rabbitmqctl" $(@F) > $@

# The folder is a prerequisite so that a deleted module leaves no beam behind.
build/ebin: erlang/src $(wildcard erlang/src/*) build/cli/$(CLI_BEHAVIOUR) erlang.mk
	@rm -rf $@ $@.new && mkdir -p $@.new
	@echo erlc erlang/src
	@$(ERLC) +warn_missing_spec_all -o $@.new erlang/src/*.erl
	@mv $@.new $@

# $(call package,APP-SOURCE,STAGE,PLATFORM,ARCHIVE). OTP 25's own zip module will not do: twice a
# minute it writes a time of 60 or 62 seconds, and OTP 27 then refuses the whole archive.
package = $(WITH_OTP) escript scripts/app-file.escript $(1) $(2) $(VERSION) $(3) && python3 -m zipfile -c $(4) $(2)

# $(call archive,LIBRARY,FOLDER) writes the plugin's archive with that library into that folder.
define archive
@rm -rf $(STAGE) $(2)/$(APP)-*.ez && mkdir -p $(STAGE) $(2)
@cp -R build/ebin erlang/priv LICENSE $(STAGE)/
@cp $(1) $(STAGE)/priv/rabbit_json_nif.so
@$(call package,erlang/src/$(APP).app.src,$(STAGE),$(PLATFORM),$(2)/$(ARCHIVE).ez)
@echo $(2)/$(ARCHIVE).ez
endef

example-plugin: build/ebin ## Build the example of a custom filter into build/examples/
	@rm -rf $(EXAMPLE_STAGE) build/examples && mkdir -p $(EXAMPLE_STAGE)/ebin build/examples
	@$(ERLC) +warn_missing_spec_all -pa build/ebin -o $(EXAMPLE_STAGE)/ebin examples/custom-filter/*.erl
	@$(call package,examples/custom-filter/$(EXAMPLE).app.src,$(EXAMPLE_STAGE),any,build/examples/$(EXAMPLE)-$(VERSION).ez)

build/test: $(wildcard erlang/test/*.erl) build/ebin
	@rm -rf $@ $@.new && mkdir -p $@.new
	@$(ERLC) -o $@.new erlang/test/*.erl
	@mv $@.new $@

eunit: dist build/test
	@$(WITH_OTP) erl -noshell -pa $(STAGE)/ebin -pa build/test \
		-eval 'halt(case eunit:test({dir, "build/test"}) of ok -> 0; _ -> 1 end).'

# Of the broker's two large applications, only what we call. Their own warnings are not ours.
build/broker.plt: build/broker erlang.mk
	@$(WITH_OTP) dialyzer --build_plt --quiet --output_plt $@ --apps erts kernel stdlib crypto rabbit_common prometheus cowboy \
		"$(BROKER)"/plugins/rabbit-*/ebin/rabbit_binding.beam "$(BROKER)"/plugins/rabbit-*/ebin/rabbit_exchange*.beam \
		"$(BROKER)"/plugins/rabbit-*/ebin/rabbit_policy_merge_strategy.beam \
		"$(BROKER)"/plugins/rabbitmq_management-*/ebin/rabbit_mgmt_extension.beam > build/broker.plt.log || test -f $@

# The newest compiler has warnings of its own. It needs the behaviours of a broker whose beams it can load.
lint-newest-otp: build/cli/$(CLI_BEHAVIOUR)
	@rm -rf build/newest-otp && mkdir -p build/newest-otp
	@otp=$$($(TOOLCHAIN) newest-erlang) && broker=$$($(TOOLCHAIN) rabbitmq-$(NEWEST)) && \
		PATH="$$otp/bin:$$PATH" ERL_LIBS="$$broker/lib/rabbitmq/plugins" erlc -Werror -pa build/cli -pa build/newest-otp \
		-o build/newest-otp erlang/src/*.erl erlang/test/*.erl examples/custom-filter/*.erl

lint-erlang: example-plugin build/test build/broker.plt lint-newest-otp
	@for script in scripts/*.escript; do out=$$($(WITH_OTP) escript -s $$script) && test -z "$$out" || { echo "$$out"; exit 1; }; done
	@$(WITH_OTP) escript scripts/xref.escript build/ebin $(EXAMPLE_STAGE)/ebin
	@$(WITH_OTP) dialyzer --quiet --no_check_plt --plt build/broker.plt -Wunmatched_returns -Werror_handling \
		build/ebin $(EXAMPLE_STAGE)/ebin

.PHONY: example-plugin eunit lint-erlang lint-newest-otp FORCE
