-module('Elixir.RabbitMQ.CLI.Ctl.Commands.TraceJsonRouteCommand').

-include("rabbit_json_command.hrl").

-define(LONGEST_S, 3600).

scopes() -> [ctl, diagnostics].

description() -> <<"Watches the messages that reach a json exchange on all nodes, and sums up why they match or miss">>.

usage() -> <<"trace_json_route [--vhost <vhost>] <exchange> [--destination <name>] [--when <filter>] [--seconds <n>]">>.

usage_additional() ->
    [[<<"--destination <name>">>, <<"say what became of them at this queue or exchange">>],
     [<<"--when <filter>">>, <<"only the messages that match this JSON filter, and those that cannot be read">>],
     [<<"--seconds <n>">>, <<"how long to watch; 10 by default">>]].

switches() -> [{destination, string}, {'when', string}, {seconds, integer}].

validate(_Arguments, #{seconds := Seconds}) when Seconds < 1; Seconds > ?LONGEST_S ->
    {validation_failure, {bad_argument, rabbit_json_text:format("--seconds must be from 1 to ~b", [?LONGEST_S])}};
validate(Arguments, _Options) ->
    rabbit_json_cli:arguments(Arguments, 1, 1).

merge_defaults(Arguments, Options) -> rabbit_json_cli:with_vhost(Arguments, maps:merge(#{seconds => 10}, Options)).

banner(_Arguments, #{seconds := Seconds}) -> rabbit_json_text:format("Tracing for ~b s ...", [Seconds]).

run([Exchange], #{vhost := VHost} = Options) ->
    Question = maps:with(proplists:get_keys(switches()), Options),
    rabbit_json_cli:call(Options, rabbit_json_trace, trace, [rabbit_misc:r(VHost, exchange, Exchange), Question, self()]).

output(Result, Options) ->
    rabbit_json_cli:output(Result, Options, fun({ok, JsonAndText}) -> JsonAndText end).

formatter() -> 'Elixir.RabbitMQ.CLI.Formatters.String'.
