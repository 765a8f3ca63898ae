%% The message path: one ETS lookup and one NIF call, in the publishing process. That process may
%% be a queue that dead-letters, so nothing here may raise in it while the plugin runs.
-module(rabbit_json_route).

-include("rabbit_json_exchange.hrl").

-export([route/2]).

-define(RETRY_MS, 20).

-type destination() :: rabbit_types:binding_destination().
-type exchange() :: rabbit_types:exchange().
%% `reroute': the bindings have counted this message already.
-type pass() :: route | reroute.

-spec route(exchange(), term()) -> [destination()].
route(X, Container) ->
    route(route, X, Container).

-spec route(pass(), exchange(), term()) -> [destination()].
route(Pass, #exchange{name = Name} = X, Container) ->
    case rabbit_json_handles:lookup(Name) of
        [Handle] -> route_by(Handle, Pass, X, Container);
        [] -> after_owner(fun rabbit_json_owner:await/1, Pass, X, Container)
    end.

-spec route_by(#handle{}, pass(), exchange(), term()) -> [destination()].
route_by(#handle{metrics = Metrics} = Handle, Pass, X, Container) ->
    case try match(Handle, Pass, rabbit_json_limits:work(X), rabbit_json_message:from_broker(Container))
         catch Class:Reason:Stack -> crashed(Handle, Container, rabbit_json_log:crash(Class, Reason, Stack))
         end of
        closed ->
            route(Pass, X, Container);
        {gone, Bindings} ->
            after_owner(fun(Name) -> rabbit_json_owner:ask(Name, {missed, Bindings}) end, reroute, X, Container);
        {abandoned, Why} ->
            exit(Why);
        [] ->
            ok = rabbit_json_metrics:add(Metrics, unmatched, 1),
            [];
        Destinations ->
            ok = rabbit_json_metrics:add(Metrics, routed, 1),
            Destinations
    end.

%% Routes once the owner has done what `Ask' asks of it.
-spec after_owner(fun((rabbit_exchange:name()) -> ok | not_found | unavailable), pass(), exchange(), term()) ->
          [destination()].
after_owner(Ask, Pass, #exchange{name = Name} = X, Container) ->
    case rabbit_json_status:of_caller() of
        served ->
            case Ask(Name) of
                ok ->
                    route(Pass, X, Container);
                not_found ->
                    [];
                unavailable ->
                    timer:sleep(?RETRY_MS),
                    route(Pass, X, Container)
            end;
        %% The caller remembers the type from before the plugin was disabled. It gets the error
        %% that any other would: confirming a message that went nowhere would lose it.
        disabled ->
            rabbit_exchange_type_invalid:route(X, Container);
        Unserved ->
            rabbit_json_private:with_router(Unserved, X, fun(Handle) -> route_by(Handle, route, X, Container) end)
    end.

-spec match(#handle{}, pass(), rabbit_json_limits:work(), rabbit_json_message:t()) ->
          [destination()] | closed | {gone, [rabbit_types:binding()]} | {abandoned, term()}.
match(#handle{name = Name, metrics = Metrics, is_traced = IsTraced} = Handle, Pass, Limit, Message) ->
    case ask_router(Handle, Pass, Limit, Message) of
        {abandoned, _} = Abandoned ->
            Abandoned;
        {[], []} when not IsTraced ->
            [];
        {Destinations, []} when not IsTraced ->
            ok = rabbit_json_metrics:add(Metrics, selected, 1),
            Destinations;
        {_, [{suspects, Ids} | _]} = Routed ->
            case rabbit_json_suspects:check(Name, Ids) of
                ok -> rabbit_json_notes:act_on(Routed, Handle, Message);
                Gone -> Gone
            end;
        {_, _} = Routed ->
            rabbit_json_notes:act_on(Routed, Handle, Message);
        closed ->
            closed
    end.

-spec ask_router(#handle{}, pass(), rabbit_json_limits:work(), rabbit_json_message:t()) ->
          rabbit_json_nif:routed() | closed | {abandoned, term()}.
ask_router(#handle{name = #resource{virtual_host = VHost}, router = Router} = Handle, route, Limit, Message) ->
    case rabbit_json_nif:route(Router, VHost, Limit, Message) of
        long ->
            ok = rabbit_json_metrics:add(Handle#handle.metrics, dirty_calls, 1),
            rabbit_json_job:route(route, Handle, Limit, Message);
        AtOnce ->
            AtOnce
    end;
ask_router(Handle, reroute, Limit, Message) ->
    rabbit_json_job:route(reroute, Handle, Limit, Message).

-spec crashed(#handle{}, term(), string()) -> [destination()].
crashed(#handle{name = Name, metrics = Metrics} = Handle, Container, Crash) ->
    ok = rabbit_json_metrics:add(Metrics, crashes, 1),
    ok = rabbit_json_log:warn(Handle, crash, fun() -> ["routing crashed: ", Crash] end),
    rabbit_json_faults:after_crash(Name, Container).
