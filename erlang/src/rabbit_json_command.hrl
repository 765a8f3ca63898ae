%% The parts that are the same in each rabbitmqctl command.

-behaviour('Elixir.RabbitMQ.CLI.CommandBehaviour').

-export([scopes/0, help_section/0, description/0, usage/0, usage_additional/0, switches/0,
         validate/2, merge_defaults/2, banner/2, run/2, output/2, formatter/0]).

%% The behaviour's types are Elixir's, which Dialyzer cannot read here.
-dialyzer(no_undefined_callbacks).

-type options() :: rabbit_json_cli:options().

-spec scopes() -> [ctl | diagnostics].
-spec help_section() -> {plugin, json_exchange}.
-spec description() -> binary().
-spec usage() -> binary().
-spec usage_additional() -> [[binary()]].
-spec switches() -> [{atom(), atom()}].
-spec validate([binary()], options()) -> rabbit_json_cli:validation().
-spec merge_defaults([binary()], options()) -> {[binary()], options()}.
-spec banner([binary()], options()) -> binary() | nil.
-spec run([binary()], options()) -> term().
-spec output(term(), options()) -> term().
-spec formatter() -> module().

help_section() -> {plugin, json_exchange}.
