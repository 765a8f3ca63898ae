%% Binds and unbinds for an operator. All binds come first, so no message falls between two filters.
-module(rabbit_json_changes).

-include("rabbit_json_exchange.hrl").

-export([make/3]).

-import(rabbit_json_text, [format/2, name/1]).

-type binding() :: rabbit_types:binding().

%% Stops at the first that fails. What is both bound and unbound stays, so the arguments of each bind must be
%% sorted, as the broker stores them. Gives those that it unbound.
-spec make(Binds :: [binding()], Unbinds :: [binding()], rabbit_types:username()) -> {ok, [binding()]} | {error, binary()}.
make(Binds, Unbinds, Username) ->
    Outdated = Unbinds -- Binds,
    case each([{add, Binding} || Binding <- Binds] ++ [{remove, Binding} || Binding <- Outdated], Username) of
        ok -> {ok, Outdated};
        {error, _} = Error -> Error
    end.

-spec each([{add | remove, binding()}], rabbit_types:username()) -> ok | {error, binary()}.
each([], _Username) ->
    ok;
each([{Action, #binding{destination = Destination} = Binding} | Rest], Username) ->
    case {Action, rabbit_binding:Action(Binding, Username)} of
        {_, ok} -> each(Rest, Username);
        {add, Failure} -> {error, format("~ts was not bound, as ~ts", [name(Destination), cause(Failure)])};
        {remove, Failure} -> {error, format("~ts still has its old binding, as ~ts", [name(Destination), cause(Failure)])}
    end.

-spec cause(term()) -> unicode:chardata().
cause({error, {binding_invalid, _Format, [Brief]}}) -> Brief;
cause({error, {resources_missing, _}}) -> "the exchange or the destination is gone, or its node is down";
cause({error, timeout}) -> "the broker's metadata store did not answer in time";
cause(Other) -> format("the broker answered ~0tp", [Other]).
