%% The bindings that may leave the store without a notice. The router names each of them that has a
%% part in a routing, and the publisher looks whether it is still stored.
-module(rabbit_json_suspects).

-include("rabbit_json_exchange.hrl").

-export([create_table/0, add/2, remove/2, remove_all/1, has/2, count/0, check/2, gone/1, all_gone/0]).

-type name() :: rabbit_exchange:name().
-type id() :: rabbit_json_nif:id().
-type binding() :: rabbit_types:binding().

%% {{Exchange, Id}, Binding}
-spec create_table() -> ok.
create_table() ->
    ?MODULE = ets:new(?MODULE, [named_table, public, ordered_set, {read_concurrency, true}]),
    ok.

-spec add(id(), binding()) -> ok.
add(Id, #binding{source = Name} = Binding) ->
    true = ets:insert(?MODULE, {{Name, Id}, Binding}),
    ok.

-spec remove(name(), id()) -> ok.
remove(Name, Id) ->
    true = ets:delete(?MODULE, {Name, Id}),
    ok.

-spec remove_all(name()) -> ok.
remove_all(Name) ->
    true = ets:match_delete(?MODULE, {{Name, '_'}, '_'}),
    ok.

-spec has(name(), id()) -> boolean().
has(Name, Id) ->
    ets:member(?MODULE, {Name, Id}).

-spec count() -> non_neg_integer() | undefined.
count() ->
    ets:info(?MODULE, size).

%% Whether a routing in which these had a part stands. It does not if one is no longer even a suspect,
%% as the router has changed since.
-spec check(name(), [id()]) -> ok | {gone, [binding()]}.
check(Name, Ids) ->
    try rabbit_json_store:is_khepri() andalso unstored([ets:lookup_element(?MODULE, {Name, Id}, 2) || Id <- Ids]) of
        [_ | _] = Gone -> {gone, Gone};
        _ -> ok
    catch error:badarg -> {gone, []}
    end.

%% The suspects of an exchange, or of all, that are no longer stored.
-spec gone(name() | '_') -> [binding()].
gone(Name) ->
    case rabbit_json_store:is_khepri() of
        true -> unstored(ets:select(?MODULE, [{{{Name, '_'}, '$1'}, [], ['$1']}]));
        false -> []
    end.

-spec all_gone() -> #{name() => [binding()]}.
all_gone() ->
    maps:groups_from_list(fun(#binding{source = Name}) -> Name end, gone('_')).

-spec unstored([binding()]) -> [binding()].
unstored(Bindings) ->
    [Binding || Binding <- Bindings, not rabbit_json_store:has_binding(Binding)].
