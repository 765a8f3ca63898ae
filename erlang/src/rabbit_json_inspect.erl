%% Finds an exchange, or what its router holds, for an operator. An error is a sentence.
-module(rabbit_json_inspect).

-include("rabbit_json_exchange.hrl").

-export([exchange/1, names/2, contents/1, unbound/2]).

-import(rabbit_json_text, [format/2, name/1]).

-type name() :: rabbit_exchange:name().

-spec exchange(name()) -> {ok, rabbit_types:exchange()} | {error, binary()}.
exchange(Name) ->
    case rabbit_json_store:exchange(Name) of
        {ok, X} -> {ok, X};
        not_found -> {error, format("there is no json ~ts", [name(Name)])}
    end.

-spec names(rabbit_types:vhost() | all, Exchange :: binary() | all) -> {ok, [name()]} | {error, binary()}.
names(all, all) ->
    {ok, rabbit_json_store:exchanges()};
names(VHost, all) ->
    case rabbit_vhost:exists(VHost) of
        true -> {ok, [Name || #resource{virtual_host = V} = Name <- rabbit_json_store:exchanges(), V =:= VHost]};
        false -> {error, format("there is no vhost '~ts'", [VHost])}
    end;
names(VHost, Exchange) ->
    Name = rabbit_misc:r(if VHost =:= all -> <<"/">>; true -> VHost end, exchange, Exchange),
    case exchange(Name) of
        {ok, _} -> {ok, [Name]};
        {error, _} = Error -> Error
    end.

%% A sentence that says so, if the destination has no binding to the exchange.
-spec unbound(name(), Destination :: binary()) -> [binary()].
unbound(Name, Destination) ->
    [Queue, Exchange] = [rabbit_misc:r(Name, Kind, Destination) || Kind <- [queue, exchange]],
    IsBound = fun(#binding{destination = #resource{name = Bound}}) -> Bound =:= Destination end,
    case {lists:any(IsBound, rabbit_json_store:bindings(Name)), lists:filter(fun rabbit_json_store:exists/1, [Queue, Exchange])} of
        {true, _} -> [];
        {false, []} -> [format("there is no ~ts, and no exchange of that name", [name(Queue)])];
        {false, [Found | _]} -> [format("~ts has no binding to ~ts", [name(Found), name(Name)])]
    end.

-spec contents(name()) -> {ok, #handle{}, #{rabbit_json_nif:id() => rabbit_types:binding()}} | {error, binary()}.
contents(Name) ->
    try
        _ = [rabbit_json_owner:ask(Name, {missed, Gone}) || [_ | _] = Gone <- [rabbit_json_suspects:gone(Name)]],
        {ok, Mirror} = rabbit_json_owner:mirror(Name),
        {Handle, Bindings} = rabbit_json_mirror:contents(Mirror),
        {ok, Handle, Bindings}
    catch error:_ ->
            case exchange(Name) of
                {ok, _} ->
                    {error, format("~ts has no index, so its publishers wait; the log has the cause", [name(Name)])};
                {error, _} = Error ->
                    Error
            end
    end.
