%% Runs other plugins' filters, and keeps their failures to their own bindings.
-module(rabbit_json_custom).

-include("rabbit_json_exchange.hrl").

-export([create_table/0, add/3, remove/2, remove_all/1, list/1]).
-export([check/1, judge/3]).

%% A binding that has a custom filter. The fields are untyped, as match patterns use them too.
-record(custom, {key, filter, destination, compiled = no}).

-type name() :: rabbit_exchange:name().

-spec create_table() -> ok.
create_table() ->
    ?MODULE = ets:new(?MODULE, [named_table, public, ordered_set, {read_concurrency, true}, {keypos, #custom.key}]),
    ok.

-spec add(rabbit_json_nif:id(), Filter :: binary(), rabbit_types:binding()) -> ok.
add(Id, Filter, #binding{source = Name, destination = Destination}) ->
    true = ets:insert(?MODULE, #custom{key = {Name, Id}, filter = Filter, destination = Destination}),
    ok.

-spec remove(name(), rabbit_json_nif:id()) -> ok.
remove(Name, Id) ->
    true = ets:delete(?MODULE, {Name, Id}),
    ok.

-spec remove_all(name()) -> ok.
remove_all(Name) ->
    true = ets:match_delete(?MODULE, #custom{key = {Name, '_'}, _ = '_'}),
    ok.

-spec list(name()) -> [{Filter :: binary(), rabbit_types:binding_destination()}].
list(Name) ->
    [{Filter, Destination} || #custom{filter = Filter, destination = Destination}
                                  <- ets:match_object(?MODULE, #custom{key = {Name, '_'}, _ = '_'})].

-spec check(rabbit_json_nif:custom()) -> ok | unregistered | {error, binary()}.
check({Name, Arguments}) ->
    case rabbit_json_filter:lookup(Name) of
        unregistered ->
            unregistered;
        {Module, _} ->
            try
                case Module:compile(rabbit_json:decode(Arguments)) of
                    {ok, _State} -> ok;
                    {error, Reason} -> {error, iolist_to_binary(Reason)}
                end
            catch _:_ -> {error, <<"it crashed on them">>}
            end
    end.

-spec judge(name(), rabbit_json_nif:provisional(), rabbit_json_message:t()) ->
          boolean() | {failed, Cause :: string()}.
judge(_Exchange, {_Id, _Destination, none, _Counts}, _Message) ->
    true;
judge(Exchange, {Id, _Destination, {Name, Arguments}, _Counts}, Message) ->
    case rabbit_json_filter:lookup(Name) of
        unregistered ->
            {failed, rabbit_misc:format("the custom filter ~0tp is not registered", [Name])};
        {Module, _} = Registration ->
            try
                State = state(Exchange, Id, Registration, Arguments),
                case Module:matches(State, rabbit_json_message:to_map(Message)) of
                    true -> true;
                    false -> false
                end
            catch Class:Reason:Stack ->
                    Crash = rabbit_json_log:crash(Class, Reason, Stack),
                    {failed, rabbit_misc:format("the custom filter ~0tp crashed: ~ts", [Name, Crash])}
            end
    end.

%% Compiled by the first publisher, so that other people's code never runs in an owner.
-spec state(name(), rabbit_json_nif:id(), rabbit_json_filter:registration(), binary()) -> term().
state(Exchange, Id, {Module, _} = Registration, Arguments) ->
    case try ets:lookup_element(?MODULE, {Exchange, Id}, #custom.compiled) catch error:badarg -> no end of
        {Registration, State} ->
            State;
        _ ->
            {ok, State} = Module:compile(rabbit_json:decode(Arguments)),
            %% Never inserts, so a publisher that races an unbind leaves nothing behind.
            _ = try ets:update_element(?MODULE, {Exchange, Id}, {#custom.compiled, {Registration, State}})
                catch error:badarg -> false
                end,
            State
    end.
