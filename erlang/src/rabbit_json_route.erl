%% The message path: one ETS lookup and one NIF call, in the publishing process. That process may
%% be a queue that dead-letters, so nothing here may raise in it while the plugin runs.
-module(rabbit_json_route).

-include("rabbit_json_exchange.hrl").

-export([route/2]).

-define(RETRY_MS, 20).

-type destination() :: rabbit_types:binding_destination().
-type message() :: rabbit_json_message:t().

-spec route(rabbit_types:exchange(), term()) -> [destination()].
route(#exchange{name = Name} = X, Container) ->
    case rabbit_json_handles:lookup(Name) of
        [Handle] -> route_by(Handle, X, Container);
        [] -> without_router(X, Container)
    end.

-spec route_by(#handle{}, rabbit_types:exchange(), term()) -> [destination()].
route_by(#handle{metrics = Metrics} = Handle, X, Container) ->
    case try match(Handle, rabbit_json_limits:work(X), rabbit_json_message:from_broker(Container))
         catch Class:Reason:Stack -> crashed(Handle, Container, rabbit_json_log:crash(Class, Reason, Stack))
         end of
        closed ->
            route(X, Container);
        {abandoned, Why} ->
            exit(Why);
        [] ->
            ok = rabbit_json_metrics:add(Metrics, unmatched, 1),
            [];
        Destinations ->
            ok = rabbit_json_metrics:add(Metrics, routed, 1),
            Destinations
    end.

-spec without_router(rabbit_types:exchange(), term()) -> [destination()].
without_router(#exchange{name = Name} = X, Container) ->
    case {rabbit_json_status:is_running(), rabbit_json_status:can_await_owner()} of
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
            route_by(private_router(X), X, Container);
        %% The caller remembers the type from before the plugin was disabled. It gets the error
        %% that any other would: confirming a message that went nowhere would lose it.
        {false, _} ->
            rabbit_exchange_type_invalid:route(X, Container)
    end.

%% Kept by the calling process for as long as the exchange's serial stands.
-spec private_router(rabbit_types:exchange()) -> #handle{}.
private_router(#exchange{name = Name} = X) ->
    Version = {X, rabbit_json_store:next_serial(Name)},
    case get({?MODULE, Name}) of
        {Version, Handle} ->
            Handle;
        _ ->
            Handle = rabbit_json_mirror:private(X, rabbit_json_store:bindings(Name)),
            _ = put({?MODULE, Name}, {Version, Handle}),
            Handle
    end.

-spec match(#handle{}, rabbit_json_limits:work(), message()) -> [destination()] | closed | {abandoned, term()}.
match(#handle{name = #resource{virtual_host = VHost}, router = Router, metrics = Metrics} = Handle, Limit, Message) ->
    Answer = case rabbit_json_nif:route(Router, VHost, Limit, Message) of
                 long ->
                     ok = rabbit_json_metrics:add(Metrics, dirty_calls, 1),
                     rabbit_json_job:route(Handle, Limit, Message);
                 AtOnce ->
                     AtOnce
             end,
    case Answer of
        {abandoned, _} ->
            Answer;
        {Destinations, []} ->
            Destinations;
        {Destinations, Notes} ->
            rabbit_json_notes:act_on(Notes, Handle, Message) ++ Destinations;
        closed ->
            closed
    end.

-spec crashed(#handle{}, term(), string()) -> [destination()].
crashed(#handle{name = Name, metrics = Metrics} = Handle, Container, Crash) ->
    ok = rabbit_json_metrics:add(Metrics, crashes, 1),
    ok = rabbit_json_log:warn(Handle, crash, fun() -> ["routing crashed: ", Crash] end),
    rabbit_json_faults:after_crash(Name, Container).
