%% The arguments of bindings and exchanges: accepted or refused.
-module(rabbit_json_arguments).

-include("rabbit_json_exchange.hrl").

-export([validate_exchange/1, assert_equivalence/2, validate_binding/2, check_binding/2]).

%% What the broker leaves of an error's text.
-define(REFUSAL_BYTES, 233).

%% Of a warning in the log, which may quote a whole filter.
-define(LOGGED_CHARACTERS, 1000).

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
-spec validate_binding(rabbit_types:exchange(), rabbit_types:binding()) ->
          ok | {error, {binding_invalid, string(), [binary()]} | rabbit_types:amqp_error()}.
validate_binding(X, #binding{source = Name, destination = Destination} = Binding) ->
    case {check_binding(X, Binding), get(worker_pool_name)} of
        {{ok, []}, _} ->
            ok;
        {{ok, Warnings}, _} ->
            warn(Binding, Warnings);
        %% An import prints any other error as an Erlang term, and does not say which binding it is about.
        {{error, Brief, _Details}, definition_import_pool} ->
            Text = rabbit_json_text:format("the binding of ~ts to ~ts is refused: ~s",
                                           [rabbit_json_text:name(Destination), rabbit_json_text:name(Name), Brief]),
            %% That of 3.12 goes on without a word.
            logger:warning("json: ~ts", [Text]),
            {error, rabbit_misc:amqp_error(precondition_failed, "~s", [rabbit_json_text:ascii(Text, 1000)], none)};
        %% Anything but short ASCII through "~s" can close the client's whole connection.
        {{error, Brief, _Details}, _} ->
            {error, {binding_invalid, "~s", [Brief]}}
    end.

%% Only of a new binding: clients repeat their binds whenever they connect.
-spec warn(rabbit_types:binding(), [map(), ...]) -> ok.
warn(#binding{source = Name, destination = Destination} = Binding, Warnings) ->
    Describe = fun() ->
                       ["a new binding of ", rabbit_json_text:name(Destination), " may not match what is meant: ",
                        string:slice(rabbit_json_text:warnings(Warnings), 0, ?LOGGED_CHARACTERS)]
               end,
    _ = [rabbit_json_log:warn(Handle, doubtful, Describe)
         || not rabbit_json_store:has_binding(Binding), Handle <- rabbit_json_handles:lookup(Name)],
    ok.

%% A warning is a map of JSON terms.
-spec check_binding(rabbit_types:exchange(), rabbit_types:binding()) ->
          {ok, Warnings :: [map()]} | {error, Brief :: binary(), Details :: map()}.
check_binding(X, Binding) ->
    case check_here(X, Binding) of
        {ok, _} = Accepted ->
            %% As below, neither a boot nor a repeated bind is refused for the state of the cluster.
            case [Objection || not rabbit:is_booting(), Objection <- rabbit_json_releases:objections(X, Binding),
                               not rabbit_json_store:has_binding(Binding)] of
                [] -> Accepted;
                [First | _] -> {error, rabbit_json_text:ascii(First, ?REFUSAL_BYTES), #{<<"cause">> => First}}
            end;
        Refused ->
            Refused
    end.

-spec check_here(rabbit_types:exchange(), rabbit_types:binding()) -> {ok, [map()]} | {error, binary(), map()}.
check_here(X, #binding{args = Arguments} = Binding) ->
    MostMemory = case rabbit:is_booting() of
                     %% A refusal would stop the import of definitions, and with it the boot.
                     true -> infinity;
                     false -> rabbit_json_limits:filter_memory()
                 end,
    case rabbit_json_job:check_binding(X, Arguments, MostMemory) of
        {ok, Custom, Warnings} -> check_custom(Custom, lists:map(fun rabbit_json:decode/1, Warnings));
        {error, Brief, Details} -> {error, Brief, rabbit_json:decode(Details)};
        full -> check_without_room(Binding, MostMemory)
    end.

%% Clients repeat their binds whenever they connect.
-spec check_without_room(rabbit_types:binding(), pos_integer()) -> {ok, []} | {error, binary(), map()}.
check_without_room(Binding, MostMemory) ->
    case rabbit_json_store:has_binding(Binding) of
        true ->
            {ok, []};
        false ->
            Brief = rabbit_json_text:format("the filters on this node take all the ~b bytes of "
                                            "json_exchange.max_filter_memory; remove bindings, or raise it",
                                            [MostMemory]),
            {error, Brief, #{<<"cause">> => Brief}}
    end.

-spec check_custom(rabbit_json_nif:custom() | none, [map()]) -> {ok, [map()]} | {error, binary(), map()}.
check_custom(none, Warnings) ->
    {ok, Warnings};
check_custom({Name, _} = Custom, Warnings) ->
    Refuse = fun(Cause, Hint) ->
                     Brief = rabbit_json_text:ascii(["x-json-custom: ", Cause, "; ", Hint], ?REFUSAL_BYTES),
                     {error, Brief, #{<<"argument">> => <<"x-json-custom">>, <<"cause">> => Brief}}
             end,
    Filter = ["the filter ", rabbit_json_text:ascii(Name, 40)],
    case {rabbit_json_custom:check(Custom), rabbit:is_booting()} of
        {ok, _} -> {ok, Warnings};
        %% As above.
        {unregistered, true} -> {ok, Warnings};
        {unregistered, false} -> Refuse([Filter, " is not registered"], "enable its plugin on every node");
        {{error, Reason}, _} -> Refuse([Filter, " refused its args"], Reason)
    end.
