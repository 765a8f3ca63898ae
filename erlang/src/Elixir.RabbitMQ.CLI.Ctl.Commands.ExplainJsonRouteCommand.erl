-module('Elixir.RabbitMQ.CLI.Ctl.Commands.ExplainJsonRouteCommand').

-include("rabbit_json_command.hrl").

scopes() -> [ctl, diagnostics].

description() -> <<"Shows which bindings of a json exchange a message would match, and why the others would not">>.

usage() ->
    <<"explain_json_route [--vhost <vhost>] <exchange> (--body <text> | --file <path>) [--headers <json>] "
      "[--properties <json>] [--routing-key <key>] [--destination <name>]">>.

usage_additional() ->
    [[<<"--body <text>, --file <path>">>, <<"the body of the message, which is not published">>],
     [<<"--headers <json>">>, <<"its headers, as a JSON object">>],
     [<<"--properties <json>">>, <<"its properties, such as {\"content_type\": \"application/cbor\"}">>],
     [<<"--routing-key <key>">>, <<"its routing key">>],
     [<<"--destination <name>">>, <<"explain only the bindings of this queue or exchange">>]].

switches() -> [{Switch, string} || Switch <- [body, headers, properties, routing_key, destination]].

validate(_Arguments, Options) when is_map_key(body, Options) =:= is_map_key(file, Options) ->
    {validation_failure, {bad_argument, <<"give the message with either --body or --file">>}};
validate(Arguments, _Options) ->
    rabbit_json_cli:arguments(Arguments, 1, 1).

merge_defaults(Arguments, Options) -> rabbit_json_cli:with_vhost(Arguments, Options).

banner(_Arguments, _Options) -> nil.

run([Exchange], #{vhost := VHost} = Options) ->
    try
        rabbit_json_message:from_parts(body(Options), object(properties, Options), object(headers, Options),
                                       maps:get(routing_key, Options, <<>>))
    of
        {ok, Message} ->
            Question = [rabbit_misc:r(VHost, exchange, Exchange), Message, maps:get(destination, Options, all)],
            rabbit_json_cli:call(Options, rabbit_json_explain, explain, Question);
        {error, _} = Error ->
            Error
    catch throw:Reason -> {error, iolist_to_binary(Reason)}
    end.

-spec body(options()) -> binary().
body(#{body := Body}) ->
    Body;
body(#{file := Path}) ->
    case file:read_file(Path) of
        {ok, Body} -> Body;
        {error, Reason} -> throw(["cannot read ", Path, ": ", file:format_error(Reason)])
    end.

-spec object(headers | properties, options()) -> map().
object(Switch, Options) ->
    case rabbit_json:try_decode(maps:get(Switch, Options, <<"{}">>)) of
        {ok, #{} = Object} -> Object;
        _ -> throw(["--", atom_to_list(Switch), " must be a JSON object"])
    end.

output(Result, Options) ->
    rabbit_json_cli:output(Result, Options, fun({ok, JsonAndText}) -> JsonAndText end).

formatter() -> 'Elixir.RabbitMQ.CLI.Formatters.String'.
