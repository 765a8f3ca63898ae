-module('Elixir.RabbitMQ.CLI.Ctl.Commands.ListJsonBindingsCommand').

-include("rabbit_json_command.hrl").

scopes() -> [ctl, diagnostics].

description() -> <<"Lists the bindings of json exchanges, with their matches, errors and work on all running nodes">>.

usage() -> <<"list_json_bindings [--vhost <vhost>] [<exchange>]">>.

usage_additional() -> [[<<"<exchange>">>, <<"only this exchange">>]].

switches() -> [].

validate(Arguments, _Options) -> rabbit_json_cli:arguments(Arguments, 0, 1).

merge_defaults(Arguments, Options) -> rabbit_json_cli:with_vhost(Arguments, Options).

banner(_Arguments, #{vhost := VHost}) -> <<"Listing json bindings for vhost ", VHost/binary, " ...">>.

run(Arguments, #{vhost := VHost} = Options) ->
    rabbit_json_cli:ask_cluster(Options, list, VHost, Arguments).

output(Result, Options) ->
    Cell = fun(filter, #{<<"arguments">> := Json}) -> rabbit_json_text:plain(rabbit_json_fields:to_text(Json));
              (warnings, #{<<"warnings">> := Warnings}) ->
                   iolist_to_binary(lists:join(" | ", rabbit_json_text:warnings(Warnings)));
              (Count, Row) when Count =:= matches; Count =:= errors; Count =:= work_us ->
                   maps:get(atom_to_binary(Count), Row);
              (Text, Row) -> rabbit_json_text:plain(maps:get(atom_to_binary(Text), Row))
           end,
    Headings = [exchange, destination, status, matches, errors, filter, work_us, body, warnings],
    Columns = fun(Row) -> [{Heading, Cell(Heading, Row)} || Heading <- Headings] end,
    rabbit_json_cli:output(Result, Options, fun({ok, Rows}) -> {Rows, lists:map(Columns, Rows)} end).

formatter() -> 'Elixir.RabbitMQ.CLI.Formatters.Table'.
