%% The message path: one ETS lookup and one NIF call, in the publishing process. That process may
%% be a queue that dead-letters, so nothing here may raise while the plugin runs.
-module(rabbit_json_route).

-include("rabbit_json_exchange.hrl").

-export([route/2, on_dirty_scheduler/3]).

-define(RETRY_MS, 20).

-type destination() :: rabbit_types:binding_destination().
-type message() :: rabbit_json_message:t().

-spec route(rabbit_types:exchange(), term()) -> [destination()].
route(#exchange{name = Name} = X, Container) ->
    case rabbit_json_handles:lookup(Name) of
        [Index] -> route_by(Index, X, Container);
        [] -> without_index(X, Container)
    end.

-spec route_by(#index{}, rabbit_types:exchange(), term()) -> [destination()].
route_by(#index{metrics = Metrics} = Index, X, Container) ->
    case try match(Index, rabbit_json_message:from_broker(Container))
         catch Class:Reason:Stack -> crashed(Index, Container, rabbit_json_log:crash(Class, Reason, Stack))
         end of
        closed ->
            route(X, Container);
        [] ->
            ok = rabbit_json_metrics:add(Metrics, unmatched, 1),
            [];
        Destinations ->
            ok = rabbit_json_metrics:add(Metrics, routed, 1),
            Destinations
    end.

-spec without_index(rabbit_types:exchange(), term()) -> [destination()].
without_index(#exchange{name = Name} = X, Container) ->
    case {rabbit_json_plugin:is_running(), rabbit_json_sup:can_be_awaited()} of
        {true, true} ->
            case rabbit_json_owner:await(Name) of
                ok ->
                    route(X, Container);
                not_found ->
                    [];
                unavailable ->
                    timer:sleep(?RETRY_MS),
                    route(X, Container)
            end;
        {true, false} ->
            route_by(private_index(X), X, Container);
        %% The caller remembers the type from before the plugin was disabled. It gets the error
        %% that any other would: confirming a message that went nowhere would lose it.
        {false, _} ->
            rabbit_exchange_type_invalid:route(X, Container)
    end.

%% Kept by the calling process for as long as the exchange's serial stands.
-spec private_index(rabbit_types:exchange()) -> #index{}.
private_index(#exchange{name = Name} = X) ->
    Version = {X, rabbit_json_store:next_serial(Name)},
    case get({?MODULE, Name}) of
        {Version, Index} ->
            Index;
        _ ->
            Index = rabbit_json_mirror:private(X, rabbit_json_store:bindings(Name)),
            _ = put({?MODULE, Name}, {Version, Index}),
            Index
    end.

-spec match(#index{}, message()) -> [destination()] | closed.
match(#index{name = #resource{virtual_host = VHost}, router = Router, metrics = Metrics} = Index, Message) ->
    Answer = case rabbit_json_nif:route(Router, VHost, Message) of
                 Pause when Pause =:= dirty; Pause =:= busy ->
                     ok = rabbit_json_metrics:add(Metrics, dirty_calls, 1),
                     on_dirty_scheduler(Index, Message, true);
                 AtOnce ->
                     AtOnce
             end,
    case Answer of
        {Destinations, []} ->
            Destinations;
        {Destinations, Notes} ->
            lists:foreach(fun(Note) -> record(Note, Index, Message) end, Notes),
            settle(Notes, Index, Message) ++ Destinations;
        closed ->
            closed
    end.

-spec on_dirty_scheduler(#index{}, message(), Count :: boolean()) -> rabbit_json_nif:routed() | closed.
on_dirty_scheduler(#index{name = #resource{virtual_host = VHost}, router = Router} = Index, Message, Count) ->
    case rabbit_json_nif:route_dirty(Router, VHost, Message, Count) of
        busy ->
            %% Uneven waits, so that callers do not keep colliding.
            timer:sleep(?RETRY_MS + erlang:phash2(make_ref(), 2 * ?RETRY_MS)),
            on_dirty_scheduler(Index, Message, Count);
        Answer ->
            Answer
    end.

-spec record(rabbit_json_nif:note(), #index{}, message()) -> ok.
record(unreadable, #index{router = Router, metrics = Metrics} = Index, Message) ->
    ok = rabbit_json_metrics:add(Metrics, unreadable, 1),
    warn(Index, unreadable, Message, fun() -> ["unreadable body: ", rabbit_json_nif:diagnose(Router, Message)] end);
record({errors, Count}, #index{metrics = Metrics}, _Message) ->
    rabbit_json_metrics:add(Metrics, filter_errors, Count);
record({limit, Destination, Cause}, Index, Message) ->
    warn(Index, limit, Message, fun() -> unjudged(Destination, Cause) end);
record({bad_audience, Cause}, #index{metrics = Metrics} = Index, Message) ->
    ok = rabbit_json_metrics:add(Metrics, bad_audiences, 1),
    warn(Index, bad_audience, Message, fun() -> ["the audience matches nobody: ", Cause] end);
record({_Provisional, _Binding}, _Index, _Message) ->
    ok.

%% Runs the custom filters and, if one of them fails, adds the bindings for faults.
-spec settle([rabbit_json_nif:note()], #index{}, message()) -> [destination()].
settle(Notes, Index, Message) ->
    Judged = fun(Wanted) ->
                     [{judge(Binding, Index, Message), Destination}
                      || {Kind, {_, Destination, _, _} = Binding} <- Notes, Kind =:= Wanted]
             end,
    Customs = Judged(custom),
    Standby = case lists:keymember(failed, 1, Customs) of
                  true -> Judged(standby);
                  false -> []
              end,
    [Destination || {true, Destination} <- Customs ++ Standby].

-spec judge(rabbit_json_nif:provisional(), #index{}, message()) -> boolean() | failed.
judge({_Id, Destination, _Custom, Handle} = Binding, #index{name = Name, metrics = Metrics} = Index, Message) ->
    case rabbit_json_custom:judge(Name, Binding, Message) of
        true ->
            ok = rabbit_json_nif:tally(Handle, false),
            true;
        false ->
            false;
        {failed, Cause} ->
            ok = rabbit_json_nif:tally(Handle, true),
            ok = rabbit_json_metrics:add(Metrics, filter_errors, 1),
            ok = warn(Index, custom, Message, fun() -> unjudged(Destination, Cause) end),
            failed
    end.

%% No binding was judged, so the message goes to those that take every fault. An audience can
%% only narrow, so a message that may have one goes to nobody.
-spec crashed(#index{}, term(), string()) -> [destination()].
crashed(#index{name = Name, metrics = Metrics} = Index, Container, Crash) ->
    ok = rabbit_json_metrics:add(Metrics, crashes, 1),
    ok = rabbit_json_log:warn(Index, crash, fun() -> ["routing crashed: ", Crash] end),
    try
        {ok, #exchange{arguments = Arguments}} = rabbit_exchange:lookup(Name),
        false = rabbit_json_nif:check_exchange(Arguments) =:= {ok, true}
            andalso rabbit_json_message:has_header(<<"x-json-audience">>, rabbit_json_message:from_broker(Container)),
        rabbit_json_handles:catch_alls(Name)
    catch _:_ -> []
    end.

-spec unjudged(destination(), unicode:chardata()) -> unicode:chardata().
unjudged(Destination, Cause) ->
    ["a binding of ", rabbit_json_text:name(Destination), " could not be judged: ", Cause].

-spec warn(#index{}, rabbit_json_metrics:topic(), message(), fun(() -> unicode:chardata())) -> ok.
warn(Index, Topic, Message, Describe) ->
    rabbit_json_log:warn(Index, Topic, fun() -> [Describe(), "; ", rabbit_json_message:identify(Message)] end).
