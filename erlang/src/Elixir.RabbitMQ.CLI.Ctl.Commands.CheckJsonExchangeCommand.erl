-module('Elixir.RabbitMQ.CLI.Ctl.Commands.CheckJsonExchangeCommand').

-include("rabbit_json_command.hrl").

scopes() -> [ctl, diagnostics].

description() -> <<"Health check that fails if a running node lacks the plugin or holds a binding that cannot work">>.

usage() -> <<"check_json_exchange [--vhost <vhost>] [<exchange>]">>.

usage_additional() ->
    [[<<"--vhost <vhost>">>, <<"only this vhost, and not all of them">>], [<<"<exchange>">>, <<"only this exchange">>]].

switches() -> [].

validate(Arguments, _Options) -> rabbit_json_cli:arguments(Arguments, 0, 1).

merge_defaults(Arguments, Options) -> {Arguments, Options}.

banner(_Arguments, _Options) -> nil.

run(Arguments, Options) ->
    VHost = maps:get(vhost, Options, all),
    rabbit_json_cli:ask_cluster(Options, check, VHost, Arguments).

output(Result, Options) ->
    Text = <<"Each running node has the plugin, and every binding compiles">>,
    rabbit_json_cli:output(Result, Options, fun(ok) -> {#{result => <<"ok">>}, Text} end).

formatter() -> 'Elixir.RabbitMQ.CLI.Formatters.String'.
