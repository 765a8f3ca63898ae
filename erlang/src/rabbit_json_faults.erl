%% Where a message goes when routing itself has crashed: to the catch-alls, which are the bindings
%% with `x-json-faults' and no filter. They are kept here because the router cannot be asked then.
-module(rabbit_json_faults).

-include("rabbit_json_exchange.hrl").

-export([create_table/0, add/2, remove/2, remove_all/1, after_crash/2]).

-type name() :: rabbit_exchange:name().

%% {{Exchange, Id}, Destination}
-spec create_table() -> ok.
create_table() ->
    ?MODULE = ets:new(?MODULE, [named_table, public, ordered_set]),
    ok.

-spec add(rabbit_json_nif:id(), rabbit_types:binding()) -> ok.
add(Id, #binding{source = Name, destination = Destination}) ->
    true = ets:insert(?MODULE, {{Name, Id}, Destination}),
    ok.

-spec remove(name(), rabbit_json_nif:id()) -> ok.
remove(Name, Id) ->
    true = ets:delete(?MODULE, {Name, Id}),
    ok.

-spec remove_all(name()) -> ok.
remove_all(Name) ->
    true = ets:match_delete(?MODULE, {{Name, '_'}, '_'}),
    ok.

-spec after_crash(name(), Container :: term()) -> [rabbit_types:binding_destination()].
after_crash(Name, Container) ->
    try
        case has_audience(Name, Container) of
            %% It can only narrow, and there is no telling to whom.
            true -> [];
            false -> lists:append(ets:match(?MODULE, {{Name, '_'}, '$1'}))
        end
    catch _:_ -> []
    end.

-spec has_audience(name(), term()) -> boolean().
has_audience(Name, Container) ->
    {ok, #exchange{arguments = Arguments}} = rabbit_exchange:lookup(Name),
    rabbit_json_job:check_exchange(Name, Arguments) =:= {ok, true}
        andalso rabbit_json_message:has_header(<<"x-json-audience">>, rabbit_json_message:from_broker(Container)).
