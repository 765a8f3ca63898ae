%% What the rabbitmqctl commands share. This runs in the CLI's VM, not in the broker's.
-module(rabbit_json_cli).

-export([arguments/3, with_vhost/2, which/1, call/4, ask_cluster/4, output/3]).

-export_type([options/0, validation/0]).

-define(EXIT_UNAVAILABLE, 69).

-type options() :: #{atom() => term()}.
-type validation() :: ok | {validation_failure, term()}.

-spec arguments([binary()], Least :: non_neg_integer(), Most :: non_neg_integer()) -> validation().
arguments(Arguments, Least, _Most) when length(Arguments) < Least -> {validation_failure, not_enough_args};
arguments(Arguments, _Least, Most) when length(Arguments) > Most -> {validation_failure, too_many_args};
arguments(_Arguments, _Least, _Most) -> ok.

-spec with_vhost([binary()], options()) -> {[binary()], options()}.
with_vhost(Arguments, Options) ->
    {Arguments, maps:merge(#{vhost => <<"/">>}, Options)}.

%% The exchange that was named, or all.
-spec which([binary()]) -> binary() | all.
which([Exchange]) -> Exchange;
which([]) -> all.

-spec call(options(), module(), atom(), [term()]) -> term().
call(#{node := Node} = Options, Module, Function, Arguments) ->
    Timeout = maps:get(timeout, Options, infinity),
    case rabbit_misc:rpc_call(Node, rabbit_json_status, is_running, [], Timeout) of
        true -> rabbit_misc:rpc_call(Node, Module, Function, Arguments, Timeout);
        {badrpc, Reason} = Failure when Reason =:= nodedown; Reason =:= timeout -> Failure;
        _ -> {error, <<"the json exchange plugin is not running on ", (atom_to_binary(Node))/binary>>}
    end.

%% One of the functions of `rabbit_json_admin'.
-spec ask_cluster(options(), resync | check, rabbit_types:vhost() | all, [binary()]) -> term().
ask_cluster(Options, Function, VHost, Arguments) ->
    call(Options, rabbit_json_admin, Function, [VHost, which(Arguments), maps:get(timeout, Options, infinity)]).

%% `Show' turns a success into JSON terms and into text; the formatter picks one.
-spec output(term(), options(), fun((term()) -> {Json :: map() | [map()], Text :: term()})) -> term().
output({invalid, Reason}, Options, Show) ->
    output({error, Reason}, Options, Show);
output({error, Reason}, #{formatter := <<"json">>}, _Show) ->
    {error, ?EXIT_UNAVAILABLE, rabbit_json:encode(#{result => error, message => Reason})};
output({error, Reason}, _Options, _Show) ->
    {error, ?EXIT_UNAVAILABLE, Reason};
output({badrpc, _} = Failure, _Options, _Show) ->
    {error, Failure};
output(Success, Options, Show) ->
    case {Options, Show(Success)} of
        {#{formatter := <<"json">>}, {Rows, _}} when is_list(Rows) -> {stream, for_elixir(Rows)};
        {#{formatter := <<"json">>}, {Json, _}} -> {ok, for_elixir(Json)};
        {_, {_, Rows}} when is_list(Rows) -> {stream, Rows};
        {_, {_, Text}} -> {ok, Text}
    end.

-spec for_elixir(term()) -> term().
%% From 4.3 the CLI has a JSON library of Erlang's, which would print `nil' as a string.
for_elixir(null) ->
    case code:ensure_loaded('Elixir.RabbitMQ.CLI.Core.JSON') of
        {module, _} -> null;
        {error, _} -> nil
    end;
for_elixir(Map) when is_map(Map) -> maps:map(fun(_Key, Value) -> for_elixir(Value) end, Map);
for_elixir(List) when is_list(List) -> lists:map(fun for_elixir/1, List);
for_elixir(Other) -> Other.
