%% Resyncing and the health check, over the whole cluster.
-module(rabbit_json_admin).

-include("rabbit_json_exchange.hrl").

-export([resync/3, check/3]).
%% Called on each node.
-export([local_resync/1, local_check/1]).

-import(rabbit_json_text, [format/2, name/1]).

-type name() :: rabbit_exchange:name().
-type which() :: binary() | all.
-type outcome() :: {ok, none} | {error, [binary()]}.

-spec resync(rabbit_types:vhost(), which(), timeout()) -> ok | {error, binary()}.
resync(VHost, Which, Timeout) ->
    on_each_node(local_resync, rabbit_json_inspect:names(VHost, Which), Timeout).

-spec local_resync([name()]) -> outcome().
local_resync(Names) ->
    outcome([format("could not resync ~ts", [name(Name)])
             || Name <- Names, rabbit_json_owner:ask(Name, unknown) =:= unavailable]).

-spec check(rabbit_types:vhost() | all, which(), timeout()) -> ok | {error, binary()}.
check(VHost, Which, Timeout) ->
    on_each_node(local_check, rabbit_json_inspect:names(VHost, Which), Timeout).

-spec local_check([name()]) -> outcome().
local_check(Names) ->
    {Unindexed, Rows} = rabbit_json_listing:local_rows(Names),
    Invalid = [{Name, Destination, Refusal}
               || {#binding{source = Name, destination = Destination}, #{status := {invalid, _, Refusal}}}
                      <- maps:to_list(Rows)],
    Orphaned = [{Name, Destination, format("the custom filter ~0tp is not registered", [Filter])}
                || Name <- Names,
                   {Filter, Destination} <- rabbit_json_custom:list(Name),
                   rabbit_json_filter:lookup(Filter) =:= unregistered],
    outcome(Unindexed ++ [format("~ts has a binding of ~ts that cannot work: ~ts", [name(Name), name(Destination), Cause])
                          || {Name, Destination, Cause} <- Invalid ++ Orphaned]).

-spec outcome([binary()]) -> outcome().
outcome([]) -> {ok, none};
outcome(Problems) -> {error, Problems}.

-spec on_each_node(atom(), {ok, [name()]} | {error, binary()}, timeout()) -> ok | {error, binary()}.
on_each_node(Function, {ok, Names}, Timeout) ->
    Answers = rabbit_json_nodes:ask({?MODULE, Function, [Names]}, rabbit_json_nodes:patience(Timeout)),
    case rabbit_json_nodes:problems(Answers) of
        [] -> ok;
        Problems -> {error, rabbit_json_text:lines(Problems)}
    end;
on_each_node(_Function, Error, _Timeout) ->
    Error.
