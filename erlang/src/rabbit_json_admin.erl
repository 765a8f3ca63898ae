%% What operators ask of the whole cluster: listing, resyncing and the health check.
-module(rabbit_json_admin).

-include("rabbit_json_exchange.hrl").

-export([list/3, resync/3, check/3]).
%% Called on each node.
-export([locally/2]).

-import(rabbit_json_text, [format/2, name/1]).

-define(LONGEST_WAIT_MS, 60_000).

-type name() :: rabbit_exchange:name().
-type which() :: binary() | all.
-type counts() :: {Matches :: non_neg_integer(), Errors :: non_neg_integer(), WorkUs :: non_neg_integer()}.
-type row() :: {rabbit_json_nif:status(), counts(), {Refusal :: binary() | nil, rabbit_json_job:warnings()}}.
-type rows() :: #{rabbit_types:binding() => row()}.
-type findings() :: {Problems :: [binary()], rows()}.

%% Each binding with its status, and its counts summed over the running nodes. The costliest is first.
-spec list(rabbit_types:vhost(), which(), timeout()) -> {ok, [map()]} | {error, binary()}.
list(VHost, Which, Timeout) ->
    with_names(VHost, Which, fun(Names) ->
        Answers = on_each_node(local_rows, Names, Timeout),
        %% Sums that lack a node would mislead. But one without the plugin has counted nothing.
        case report([{Node, Problem} || {Node, Answer} <- Answers, Answer =/= absent, Problem <- problems(Answer)]) of
            ok -> {ok, sum([Rows || {_Node, {_Problems, Rows}} <- Answers])};
            Error -> Error
        end
    end).

-spec sum([rows()]) -> [map()].
sum(OfEachNode) ->
    Add = fun(_Binding, {Status, {Matches, Errors, Work}, Remarks}, {_, {MoreMatches, MoreErrors, MoreWork}, _}) ->
                  {Status, {Matches + MoreMatches, Errors + MoreErrors, Work + MoreWork}, Remarks}
          end,
    Sums = lists:foldl(fun(Rows, Sum) -> maps:merge_with(Add, Sum, Rows) end, #{}, OfEachNode),
    Sorted = lists:sort([{-Work, Binding, Row} || {Binding, {_, {_, _, Work}, _} = Row} <- maps:to_list(Sums)]),
    [describe(Binding, Row) || {_, Binding, Row} <- Sorted].

-spec describe(rabbit_types:binding(), row()) -> map().
describe(#binding{source = #resource{name = Source}} = Binding, Row) ->
    {{Status, Body}, {Matches, Errors, Work}, {Refusal, Warnings}} = Row,
    (rabbit_json_fields:describe(Binding))#{<<"exchange">> => rabbit_misc:utf8_safe(Source),
                                            <<"status">> => atom_to_binary(Status),
                                            <<"body">> => atom_to_binary(Body),
                                            <<"matches">> => Matches,
                                            <<"errors">> => Errors,
                                            <<"work_us">> => Work,
                                            <<"warnings">> => lists:map(fun rabbit_json:decode/1, Warnings),
                                            <<"refusal">> => if Refusal =:= nil -> null; true -> Refusal end}.

-spec local_rows([name()]) -> findings().
local_rows(Names) ->
    Contents = [{Name, rabbit_json_inspect:contents(Name)} || Name <- Names],
    {[Problem || {Name, {error, Problem}} <- Contents, rabbit_json_store:exchange(Name) =/= not_found],
     maps:from_list([{Binding, {Status, Counts, Remarks}}
                     || {_, {ok, Handle, Bindings}} <- Contents,
                        {Id, Status, Counts, Remarks} <- rabbit_json_job:list(Handle),
                        {ok, Binding} <- [maps:find(Id, Bindings)]])}.

-spec resync(rabbit_types:vhost(), which(), timeout()) -> ok | {error, binary()}.
resync(VHost, Which, Timeout) ->
    with_names(VHost, Which, fun(Names) -> without_problems(local_resync, Names, Timeout) end).

-spec local_resync([name()]) -> findings().
local_resync(Names) ->
    {[format("could not resync ~ts", [name(Name)])
      || Name <- Names, rabbit_json_owner:ask(Name, unknown) =:= unavailable],
     #{}}.

-spec check(rabbit_types:vhost() | all, which(), timeout()) -> ok | {error, binary()}.
check(VHost, Which, Timeout) ->
    with_names(VHost, Which, fun(Names) -> without_problems(local_problems, Names, Timeout) end).

-spec local_problems([name()]) -> findings().
local_problems(Names) ->
    {Unindexed, Rows} = local_rows(Names),
    Invalid = [{Name, Destination, Refusal}
               || {#binding{source = Name, destination = Destination}, {{invalid, _}, _, {Refusal, _}}}
                      <- maps:to_list(Rows)],
    Orphaned = [{Name, Destination, format("the custom filter ~0tp is not registered", [Filter])}
                || Name <- Names,
                   {Filter, Destination} <- rabbit_json_custom:list(Name),
                   rabbit_json_filter:lookup(Filter) =:= unregistered],
    {Unindexed ++ [format("~ts has a binding of ~ts that cannot work: ~ts", [name(Name), name(Destination), Cause])
                   || {Name, Destination, Cause} <- Invalid ++ Orphaned],
     #{}}.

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

-spec without_problems(atom(), [name()], timeout()) -> ok | {error, binary()}.
without_problems(Function, Names, Timeout) ->
    report([{Node, Problem} || {Node, Answer} <- on_each_node(Function, Names, Timeout), Problem <- problems(Answer)]).

-spec problems(findings() | absent) -> [binary()].
problems({Problems, _Rows}) -> Problems;
problems(absent) -> [<<"the json exchange plugin is not running">>].

-spec report([{node(), binary()}]) -> ok | {error, binary()}.
report([]) ->
    ok;
report(Problems) ->
    {error, iolist_to_binary(lists:join($\n, [format("~s: ~ts", [Node, Problem]) || {Node, Problem} <- Problems]))}.

%% `Timeout' is the caller's own, so the nodes get less, and a late one can be named.
-spec on_each_node(atom(), [name()], timeout()) -> [{node(), findings() | absent}].
on_each_node(Function, Names, Timeout) ->
    Nodes = rabbit_nodes:list_running(),
    Wait = min(Timeout, ?LONGEST_WAIT_MS * 4 div 3) * 3 div 4,
    Findings = fun({ok, Answer}) -> Answer;
                  ({error, {exception, undef, [{?MODULE, locally, _, _} | _]}}) -> absent;
                  ({error, {erpc, timeout}}) -> {[format("it did not answer within ~b ms", [Wait])], #{}};
                  ({error, {erpc, noconnection}}) -> {[<<"it cannot be reached">>], #{}};
                  ({Class, Reason}) -> {[format("it failed: ~0tP", [{Class, Reason}, 8])], #{}}
               end,
    lists:zip(Nodes, lists:map(Findings, erpc:multicall(Nodes, ?MODULE, locally, [Function, Names], Wait))).

-spec locally(local_rows | local_resync | local_problems, [name()]) -> findings() | absent.
locally(Function, Names) ->
    case {rabbit_json_status:is_running(), Function} of
        {false, _} -> absent;
        {true, local_rows} -> local_rows(Names);
        {true, local_resync} -> local_resync(Names);
        {true, local_problems} -> local_problems(Names)
    end.
