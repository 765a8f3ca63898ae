-module('Elixir.RabbitMQ.CLI.Ctl.Commands.ResyncJsonExchangeCommand').

-include("rabbit_json_command.hrl").

scopes() -> [ctl].

description() -> <<"Makes each running node compare its indexes with the stored bindings now">>.

usage() -> <<"resync_json_exchange [--vhost <vhost>] [<exchange>]">>.

usage_additional() -> [[<<"<exchange>">>, <<"only this exchange, and not all json exchanges of the vhost">>]].

switches() -> [].

validate(Arguments, _Options) -> rabbit_json_cli:arguments(Arguments, 0, 1).

merge_defaults(Arguments, Options) -> rabbit_json_cli:with_vhost(Arguments, Options).

banner(_Arguments, _Options) -> nil.

run(Arguments, #{vhost := VHost} = Options) ->
    rabbit_json_cli:ask_cluster(Options, resync, VHost, Arguments).

output(Result, Options) ->
    Text = <<"Each running node routes as its store says">>,
    rabbit_json_cli:output(Result, Options, fun(ok) -> {#{result => <<"ok">>}, Text} end).

formatter() -> 'Elixir.RabbitMQ.CLI.Formatters.String'.
