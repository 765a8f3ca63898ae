%% The ETS tables that publishers read. They belong to the supervisor, so they outlive an owner.
%% For the moment in which they are gone, they read as empty.
-module(rabbit_json_handles).

-include("rabbit_json_exchange.hrl").

-export([create/0, lookup/1, all/0, publish/1, withdraw/1]).
-export([remark/3, forget/2, catch_alls/1, customs/1, custom_state/2, set_custom_state/3]).

-define(INDEXES, rabbit_json_indexes).
%% What Erlang needs to know of a few bindings: {{Exchange, Id}, Remark, Destination, State}.
-define(REMARKS, rabbit_json_remarks).

-type name() :: rabbit_exchange:name().

-spec create() -> ok.
create() ->
    Options = [named_table, public, {read_concurrency, true}],
    ?INDEXES = ets:new(?INDEXES, [{keypos, #index.name} | Options]),
    ?REMARKS = ets:new(?REMARKS, [ordered_set | Options]),
    ok.

%% An index that is still being built is not here, so that it can never look empty.
-spec lookup(name()) -> [#index{}].
lookup(Name) ->
    try ets:lookup(?INDEXES, Name) catch error:badarg -> [] end.

-spec all() -> [#index{}].
all() ->
    try ets:tab2list(?INDEXES) catch error:badarg -> [] end.

-spec publish(#index{}) -> ok.
publish(Index) ->
    true = ets:insert(?INDEXES, Index),
    ok.

-spec withdraw(name()) -> ok.
withdraw(Name) ->
    true = ets:delete(?INDEXES, Name),
    true = ets:match_delete(?REMARKS, {{Name, '_'}, '_', '_', '_'}),
    ok.

-spec remark(rabbit_json_nif:id(), catch_all | {custom, binary()}, rabbit_types:binding()) -> ok.
remark(Id, Remark, #binding{source = Name, destination = Destination}) ->
    true = ets:insert(?REMARKS, {{Name, Id}, Remark, Destination, uncompiled}),
    ok.

-spec forget(name(), [rabbit_json_nif:id()]) -> ok.
forget(Name, Ids) ->
    lists:foreach(fun(Id) -> ets:delete(?REMARKS, {Name, Id}) end, Ids).

%% The destinations that are bound with `x-json-faults' and no filter.
-spec catch_alls(name()) -> [rabbit_types:binding_destination()].
catch_alls(Name) ->
    try lists:append(ets:match(?REMARKS, {{Name, '_'}, catch_all, '$1', '_'})) catch error:badarg -> [] end.

-spec customs(name()) -> [{Filter :: binary(), rabbit_types:binding_destination()}].
customs(Name) ->
    [{Filter, Destination} || [Filter, Destination] <- ets:match(?REMARKS, {{Name, '_'}, {custom, '$1'}, '$2', '_'})].

-spec custom_state(name(), rabbit_json_nif:id()) -> term().
custom_state(Name, Id) ->
    try ets:lookup_element(?REMARKS, {Name, Id}, 4) catch error:badarg -> uncompiled end.

%% Never inserts, so a publisher that races an unbind leaves nothing behind.
-spec set_custom_state(name(), rabbit_json_nif:id(), term()) -> ok.
set_custom_state(Name, Id, State) ->
    try ets:update_element(?REMARKS, {Name, Id}, {4, State}) of
        _ -> ok
    catch error:badarg -> ok
    end.
