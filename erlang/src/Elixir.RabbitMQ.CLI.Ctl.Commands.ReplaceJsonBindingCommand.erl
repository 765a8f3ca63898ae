-module('Elixir.RabbitMQ.CLI.Ctl.Commands.ReplaceJsonBindingCommand').

-include("rabbit_json_command.hrl").

scopes() -> [ctl].

description() -> <<"Changes the filter of a binding: binds the new one, then unbinds the old">>.

usage() ->
    <<"replace_json_binding [--vhost <vhost>] <exchange> <destination> <filter> [--argument <name>] "
      "[--containing <text>] [--routing-key <key>] [--destination-type queue|exchange]">>.

usage_additional() ->
    [[<<"<filter>">>, <<"the new filter, in the language of the old one">>],
     [<<"--argument <name>">>, <<"the argument to set, such as x-json-cel; the binding's other filters stay">>],
     [<<"--containing <text>">>, <<"among several bindings, the one whose filter contains this">>],
     [<<"--routing-key <key>">>, <<"likewise, the one with this binding key">>],
     [<<"--destination-type <type>">>, <<"likewise, the one of a queue or of an exchange">>]].

switches() -> [{Switch, string} || Switch <- [argument, containing, routing_key, destination_type]].

validate(Arguments, _Options) -> rabbit_json_cli:arguments(Arguments, 3, 3).

merge_defaults(Arguments, Options) -> rabbit_json_cli:with_vhost(Arguments, Options).

banner(_Arguments, _Options) -> nil.

run([Exchange, Destination, Filter], #{vhost := VHost} = Options) ->
    Choice = maps:with(proplists:get_keys(switches()), Options),
    Name = rabbit_misc:r(VHost, exchange, Exchange),
    rabbit_json_cli:call(Options, rabbit_json_replace, replace, [Name, Destination, Filter, Choice]).

output(Result, Options) ->
    Show = fun({ok, #{result := Outcome, old := Old, new := New, warnings := Warnings} = Json}) ->
                   Change = [["old: ", rabbit_json_text:plain(Old)], ["new: ", rabbit_json_text:plain(New)]],
                   Lines = case Outcome of
                               replaced -> ["Replaced the filter" | Change];
                               added -> ["Added the filter and removed none, so a message has to pass them all" | Change];
                               unchanged -> ["The binding already has that filter"]
                           end,
                   {Json#{result := atom_to_binary(Outcome)},
                    rabbit_json_text:lines(Lines ++ [["warning: ", rabbit_json_text:warnings([One])] || One <- Warnings])}
           end,
    rabbit_json_cli:output(Result, Options, Show).

formatter() -> 'Elixir.RabbitMQ.CLI.Formatters.String'.
