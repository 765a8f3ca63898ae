%% Runs other plugins' filters, and keeps their failures to their own bindings.
-module(rabbit_json_custom).

-export([check/1, judge/3]).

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

-spec judge(rabbit_exchange:name(), rabbit_json_nif:provisional(), rabbit_json_message:t()) ->
          boolean() | {failed, Cause :: string()}.
judge(_Exchange, {_Id, _Destination, none, _Handle}, _Message) ->
    true;
judge(Exchange, {Id, _Destination, {Name, Arguments}, _Handle}, Message) ->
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
-spec state(rabbit_exchange:name(), rabbit_json_nif:id(), rabbit_json_filter:registration(), binary()) -> term().
state(Exchange, Id, {Module, _} = Registration, Arguments) ->
    case rabbit_json_handles:custom_state(Exchange, Id) of
        {Registration, State} ->
            State;
        _ ->
            {ok, State} = Module:compile(rabbit_json:decode(Arguments)),
            ok = rabbit_json_handles:set_custom_state(Exchange, Id, {Registration, State}),
            State
    end.
