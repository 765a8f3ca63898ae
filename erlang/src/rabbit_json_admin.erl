%% What operators ask of the whole cluster: listing, resyncing and the health check.
-module(rabbit_json_admin).

-include("rabbit_json_exchange.hrl").

-export([list/2, resync/2, check/2]).
%% Called on each node.
-export([local_rows/1, local_resync/1, local_problems/1]).

-import(rabbit_json_text, [format/2, name/1]).

-define(TIMEOUT_MS, 60_000).

-type name() :: rabbit_exchange:name().
-type which() :: binary() | all.
-type counts() :: {Matches :: non_neg_integer(), Errors :: non_neg_integer(), WorkUs :: non_neg_integer()}.
-type row() :: {rabbit_json_nif:status(), counts(), Refusal :: binary() | nil}.

%% Each binding with its status, and its counts summed over the running nodes. The costliest is first.
-spec list(rabbit_types:vhost(), which()) -> {ok, [map()]} | {error, binary()}.
list(VHost, Which) ->
    with_names(VHost, Which, fun(Names) ->
        Add = fun(_Binding, {Status, {Matches, Errors, Work}, Refusal}, {_, {MoreMatches, MoreErrors, MoreWork}, _}) ->
                      {Status, {Matches + MoreMatches, Errors + MoreErrors, Work + MoreWork}, Refusal}
              end,
        Sums = lists:foldl(fun(Rows, Sum) -> maps:merge_with(Add, Sum, Rows) end,
                           #{}, [Rows || {_Node, {ok, Rows}} <- on_each_node(local_rows, Names)]),
        Sorted = lists:sort([{-Work, Binding, Row} || {Binding, {_, {_, _, Work}, _} = Row} <- maps:to_list(Sums)]),
        {ok, [describe(Binding, Row) || {_, Binding, Row} <- Sorted]}
    end).

-spec describe(rabbit_types:binding(), row()) -> map().
describe(#binding{source = #resource{name = Source}} = Binding, {Status, {Matches, Errors, Work}, Refusal}) ->
    (rabbit_json_fields:describe(Binding))#{<<"exchange">> => rabbit_misc:utf8_safe(Source),
                                            <<"status">> => atom_to_binary(Status),
                                            <<"matches">> => Matches,
                                            <<"errors">> => Errors,
                                            <<"work_us">> => Work,
                                            <<"refusal">> => if Refusal =:= nil -> null; true -> Refusal end}.

-spec local_rows([name()]) -> #{rabbit_types:binding() => row()}.
local_rows(Names) ->
    maps:from_list([{Binding, {Status, Counts, Refusal}}
                    || Name <- Names,
                       {ok, Handle, Bindings} <- [rabbit_json_inspect:contents(Name)],
                       {Id, Status, Counts, Refusal} <- rabbit_json_job:list(Handle),
                       {ok, Binding} <- [maps:find(Id, Bindings)]]).

-spec resync(rabbit_types:vhost(), which()) -> ok | {error, binary()}.
resync(VHost, Which) ->
    with_names(VHost, Which, fun(Names) -> without_problems(local_resync, Names) end).

-spec local_resync([name()]) -> [binary()].
local_resync(Names) ->
    [format("could not resync ~ts", [name(Name)]) || Name <- Names, rabbit_json_owner:ask(Name, unknown) =:= unavailable].

-spec check(rabbit_types:vhost() | all, which()) -> ok | {error, binary()}.
check(VHost, Which) ->
    with_names(VHost, Which, fun(Names) -> without_problems(local_problems, Names) end).

-spec local_problems([name()]) -> [binary()].
local_problems(Names) ->
    Invalid = [{Name, Destination, Refusal}
               || {#binding{source = Name, destination = Destination}, {invalid, _, Refusal}}
                      <- maps:to_list(local_rows(Names))],
    Orphaned = [{Name, Destination, format("the custom filter ~0tp is not registered", [Filter])}
                || Name <- Names,
                   {Filter, Destination} <- rabbit_json_custom:list(Name),
                   rabbit_json_filter:lookup(Filter) =:= unregistered],
    [format("~ts has a binding of ~ts that cannot work: ~ts", [name(Name), name(Destination), Cause])
     || {Name, Destination, Cause} <- Invalid ++ Orphaned].

-spec with_names(rabbit_types:vhost() | all, which(), fun(([name()]) -> T)) -> T | {error, binary()}.
with_names(all, all, Job) ->
    Job(rabbit_json_store:exchanges());
with_names(VHost, all, Job) ->
    case rabbit_vhost:exists(VHost) of
        true -> Job([Name || #resource{virtual_host = V} = Name <- rabbit_json_store:exchanges(), V =:= VHost]);
        false -> {error, format("there is no vhost '~ts'", [VHost])}
    end;
with_names(VHost, Exchange, Job) ->
    Name = rabbit_misc:r(if VHost =:= all -> <<"/">>; true -> VHost end, exchange, Exchange),
    case rabbit_json_inspect:exchange(Name) of
        {ok, _} -> Job([Name]);
        {error, _} = Error -> Error
    end.

-spec without_problems(atom(), [name()]) -> ok | {error, binary()}.
without_problems(Function, Names) ->
    Problems = fun({ok, Found}) -> Found;
                  (absent) -> [<<"the json exchange plugin is not running">>]
               end,
    Answers = on_each_node(Function, Names),
    case [format("~s: ~ts", [Node, Problem]) || {Node, Answer} <- Answers, Problem <- Problems(Answer)] of
        [] -> ok;
        Lines -> {error, iolist_to_binary(lists:join($\n, Lines))}
    end.

-spec on_each_node(atom(), [name()]) -> [{node(), {ok, term()} | absent}].
on_each_node(Function, Names) ->
    Nodes = rabbit_nodes:list_running(),
    Running = erpc:multicall(Nodes, rabbit_json_status, is_running, [], ?TIMEOUT_MS),
    Answers = erpc:multicall(Nodes, ?MODULE, Function, [Names], ?TIMEOUT_MS),
    [{Node, case {IsRunning, Answer} of
                {{ok, true}, {ok, _}} -> Answer;
                _ -> absent
            end}
     || {Node, IsRunning, Answer} <- lists:zip3(Nodes, Running, Answers)].
