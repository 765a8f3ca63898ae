%% Reads this node's replica of the broker's metadata, which is the only truth.
-module(rabbit_json_store).

-include("rabbit_json_exchange.hrl").

-export([exchanges/0, exchange/1, exists/1, next_serial/1, has_binding/1, bindings/1]).
-export([is_khepri/0, position/0, version/0, fingerprint/0]).

-define(ROUTES_BY_SOURCE, rabbit_khepri_route_by_source).
%% Khepri's table of all bindings, by its names from 4.0 and in 3.13.
-define(ROUTES, [rabbit_khepri_binding, rabbit_khepri_bindings]).

-spec exchanges() -> [rabbit_exchange:name()].
exchanges() ->
    [Name || #exchange{name = Name, type = ?TYPE} <- rabbit_exchange:list()].

-spec exchange(rabbit_exchange:name()) -> {ok, rabbit_types:exchange()} | not_found.
exchange(Name) ->
    case rabbit_exchange:lookup(Name) of
        {ok, #exchange{type = ?TYPE} = X} -> {ok, X};
        _ -> not_found
    end.

-spec exists(rabbit_types:binding_destination()) -> boolean().
exists(#resource{kind = queue} = Name) -> rabbit_amqqueue:exists(Name);
exists(#resource{kind = exchange} = Name) -> rabbit_exchange:exists(Name).

-spec next_serial(rabbit_exchange:name()) -> pos_integer().
next_serial(Name) ->
    read(fun() ->
                 case ets:lookup(rabbit_exchange_serial, Name) of
                     [#exchange_serial{next = Next}] -> Next;
                     [] -> 1
                 end
         end,
         fun() -> rabbit_exchange:peek_serial(Name) end).

-spec has_binding(rabbit_types:binding()) -> boolean().
has_binding(Binding) ->
    read(fun() -> ets:member(rabbit_route, Binding) end,
         fun() -> is_projected(Binding, ?ROUTES) orelse rabbit_binding:exists(Binding) =:= true end).

%% Much quicker than asking Khepri. But the table can lag or be rebuilt, so only "yes" counts.
-spec is_projected(rabbit_types:binding(), [atom()]) -> boolean().
is_projected(Binding, [Table | OtherNames]) ->
    try ets:member(Table, Binding) catch error:badarg -> is_projected(Binding, OtherNames) end;
is_projected(_Binding, []) ->
    false.

-spec bindings(rabbit_exchange:name()) -> [rabbit_types:binding()].
bindings(Name) ->
    %% On Khepri the broker's own listing reads the bindings of all exchanges. From 4.2 there is a
    %% table by source, which is complete once a migration is.
    case khepri() =:= enabled andalso ets:whereis(?ROUTES_BY_SOURCE) =/= undefined of
        true -> lists:map(fun from_route/1, ets:lookup(?ROUTES_BY_SOURCE, Name));
        false -> rabbit_binding:list_for_source(Name)
    end.

-spec from_route(tuple()) -> rabbit_types:binding().
from_route({route_by_source, Name, Key, Destination, Arguments}) ->
    #binding{source = Name, key = Key, destination = Destination, args = Arguments}.

-spec is_khepri() -> boolean().
is_khepri() ->
    khepri() =:= enabled.

%% How far this replica has got through Khepri's log. On Mnesia, which commits on all nodes at once, it stays 0.
-spec position() -> non_neg_integer().
position() ->
    try is_khepri() andalso ra:key_metrics({rabbit_khepri:get_store_id(), node()}) of
        #{last_applied := Index} -> Index;
        _ -> 0
    catch _:_ -> 0
    end.

%% It changes when any serial does, or an exchange goes, and is quick to read.
-spec version() -> term().
version() ->
    read(fun() -> {ets:info(rabbit_exchange, size), ets:match(rabbit_exchange_serial, {'_', '_', '$1'})} end,
         fun() -> {khepri(), position()} end).

%% It changes when any binding does. On Mnesia it reads them all.
-spec fingerprint() -> term().
fingerprint() ->
    Add = fun(Route, Sum) -> Sum + erlang:phash2(Route, 1 bsl 32) end,
    read(fun() -> {version(), ets:foldl(Add, 0, rabbit_route)} end, fun version/0).

%% On Mnesia the broker's own functions run transactions, in a pool that recovery fills with
%% callbacks that wait for us. The store can change while the node runs, so ask each time.
-spec read(fun(() -> T), fun(() -> T)) -> T.
read(FromMnesia, FromBroker) ->
    case khepri() of
        disabled -> FromMnesia();
        _ -> FromBroker()
    end.

%% Whether Khepri is the store. Unlike `is_enabled', this does not wait for a migration.
-spec khepri() -> enabled | disabled | state_changing.
khepri() ->
    case erlang:function_exported(rabbit_khepri, get_feature_state, 0) of
        true -> rabbit_khepri:get_feature_state();
        false -> disabled
    end.
