%% The arguments of bindings and exchanges: accepted or refused.
-module(rabbit_json_arguments).

-include("rabbit_json_exchange.hrl").

-export([validate_exchange/1, assert_equivalence/2, check_binding/2]).

%% What the broker leaves of an error's text.
-define(REFUSAL_BYTES, 233).

-type table() :: rabbit_framing:amqp_table().

-spec validate_exchange(rabbit_types:exchange()) -> ok.
validate_exchange(#exchange{name = Name, arguments = Arguments}) ->
    _ = has_audiences(Name, Arguments),
    ok.

-spec assert_equivalence(rabbit_types:exchange(), table()) -> ok.
assert_equivalence(#exchange{name = Name, arguments = Stored}, Declared) ->
    case {rabbit_json_job:check_exchange(Name, Stored) =:= {ok, true}, has_audiences(Name, Declared)} of
        {Same, Same} -> ok;
        {Current, _} -> refuse(["inequivalent arg 'x-json-audiences': it is ", atom_to_list(Current)])
    end.

-spec has_audiences(rabbit_exchange:name(), table()) -> boolean().
has_audiences(Name, Arguments) ->
    case rabbit_json_job:check_exchange(Name, Arguments) of
        {ok, Audiences} -> Audiences;
        {error, Brief, _Details} -> refuse(Brief)
    end.

-spec refuse(iodata()) -> no_return().
refuse(Text) ->
    rabbit_misc:protocol_error(precondition_failed, "~s", [Text]).

%% Mnesia calls it inside a transaction, which it may repeat.
-spec check_binding(rabbit_types:exchange(), rabbit_types:binding()) ->
          ok | {error, Brief :: binary(), Details :: map()}.
check_binding(X, #binding{args = Arguments} = Binding) ->
    MostMemory = case rabbit:is_booting() of
                     %% A refusal would stop the import of definitions, and with it the boot.
                     true -> infinity;
                     false -> rabbit_json_limits:filter_memory()
                 end,
    case rabbit_json_job:check_binding(X, Arguments, MostMemory) of
        {ok, none} -> ok;
        {ok, Custom} -> check_custom(Custom);
        {error, Brief, Details} -> {error, Brief, rabbit_json:decode(Details)};
        full -> check_without_room(Binding, MostMemory)
    end.

%% Clients repeat their binds whenever they connect.
-spec check_without_room(rabbit_types:binding(), pos_integer()) -> ok | {error, binary(), map()}.
check_without_room(Binding, MostMemory) ->
    case rabbit_json_store:has_binding(Binding) of
        true ->
            ok;
        false ->
            Brief = rabbit_json_text:format("the filters on this node take all the ~b bytes of "
                                            "json_exchange.max_filter_memory; remove bindings, or raise it",
                                            [MostMemory]),
            {error, Brief, #{<<"cause">> => Brief}}
    end.

-spec check_custom(rabbit_json_nif:custom()) -> ok | {error, binary(), map()}.
check_custom({Name, _} = Custom) ->
    Refuse = fun(Cause, Hint) ->
                     Brief = rabbit_json_text:ascii(["x-json-custom: ", Cause, "; ", Hint], ?REFUSAL_BYTES),
                     {error, Brief, #{<<"argument">> => <<"x-json-custom">>, <<"cause">> => Brief}}
             end,
    Filter = ["the filter ", rabbit_json_text:ascii(Name, 40)],
    case {rabbit_json_custom:check(Custom), rabbit:is_booting()} of
        {ok, _} -> ok;
        %% As above.
        {unregistered, true} -> ok;
        {unregistered, false} -> Refuse([Filter, " is not registered"], "enable its plugin on every node");
        {{error, Reason}, _} -> Refuse([Filter, " refused its args"], Reason)
    end.
