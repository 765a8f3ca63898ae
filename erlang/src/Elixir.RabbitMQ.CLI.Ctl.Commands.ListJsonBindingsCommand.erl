-module('Elixir.RabbitMQ.CLI.Ctl.Commands.ListJsonBindingsCommand').

-include("rabbit_json_command.hrl").

scopes() -> [ctl, diagnostics].

description() -> <<"Lists the bindings of json exchanges, with their matches, errors and work on all running nodes">>.

usage() ->
    <<"list_json_bindings [--vhost <vhost>] [<exchange>] [--search <text>] [--sort <column>] [--reverse] "
      "[--page <number>] [--page-size <rows>]">>.

usage_additional() ->
    [[<<"<exchange>">>, <<"only this exchange">>],
     [<<"--search <text>">>, <<"only bindings with this in their destination, key or filter, in any letter case">>],
     [<<"--sort <column>">>, <<"work_us (the default), matches, errors or last_matched_at, highest first; or destination">>],
     [<<"--reverse">>, <<"the other way round">>],
     [<<"--page <number>, --page-size <rows>">>, <<"only one page, from 1, of 100 rows by default">>]].

switches() -> [{search, string}, {sort, string}, {reverse, boolean}, {page, integer}, {page_size, integer}].

validate(Arguments, _Options) -> rabbit_json_cli:arguments(Arguments, 0, 1).

merge_defaults(Arguments, Options) -> rabbit_json_cli:with_vhost(Arguments, Options).

banner(_Arguments, #{vhost := VHost}) -> <<"Listing json bindings for vhost ", VHost/binary, " ...">>.

run(Arguments, #{vhost := VHost} = Options) ->
    Query = maps:with(proplists:get_keys(switches()), Options),
    rabbit_json_cli:call(Options, rabbit_json_listing, list,
                         [VHost, rabbit_json_cli:which(Arguments), Query, maps:get(timeout, Options, infinity)]).

output(Result, Options) ->
    Headings = [exchange, destination, status, matches, errors, filter, work_us, body, warnings,
                routing_key, last_matched_at, last_error, counting_since],
    Columns = fun(Row) -> [{Heading, cell(Heading, Row)} || Heading <- Headings] end,
    rabbit_json_cli:output(Result, Options, fun({ok, #{items := Rows}}) -> {Rows, lists:map(Columns, Rows)} end).

-spec cell(atom(), map()) -> binary() | integer().
cell(filter, #{arguments := Json}) -> rabbit_json_text:plain(rabbit_json_fields:json_to_text(Json));
cell(warnings, #{warnings := Warnings}) -> rabbit_json_text:warnings(Warnings);
cell(Heading, Row) ->
    case maps:get(Heading, Row) of
        null -> <<>>;
        #{at := At, cause := Cause} -> <<At/binary, " ", Cause/binary>>;
        Count when is_integer(Count) -> Count;
        Text -> rabbit_json_text:plain(Text)
    end.

formatter() -> 'Elixir.RabbitMQ.CLI.Formatters.Table'.
