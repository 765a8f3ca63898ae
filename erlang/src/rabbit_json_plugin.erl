%% Starts and stops the plugin. This is a boot step and not an application's start, because the
%% broker recovers exchanges and imports definitions before it starts plugins' applications.
-module(rabbit_json_plugin).

-include("rabbit_json_exchange.hrl").

-export([start/0, stop/0]).

-spec start() -> ok | {error, string()}.
start() ->
    %% Disabling leaves the old module unpurged, and then the library refuses to load.
    _ = code:purge(rabbit_json_nif),
    case rabbit_json_nif:load(rabbit_plugins:plugins_expand_dir()) of
        ok ->
            ok = rabbit_json_nif:set_turns(max(1, erlang:system_info(schedulers_online) div 2)),
            ok = rabbit_json_metrics:start(),
            ok = rabbit_sup:start_restartable_child(rabbit_json_sup),
            ok = rabbit_registry:register(exchange, atom_to_binary(?TYPE), rabbit_exchange_type_json),
            ok = rabbit_json_limits:register(),
            _ = [logger:warning("json exchange: ~ts", [Caveat])
                 || Caveat <- rabbit_json_series:caveats(rabbit_misc:version(), rabbit_json_store:is_khepri())],
            %% From 3.13 the first publisher caches the route function here for the whole node.
            %% It could be a channel that still remembers the type as missing.
            persistent_term:put(?TYPE, {fun rabbit_exchange_type_json:route/3, 3});
        {error, Reason} ->
            logger:error("~ts", [Reason]),
            {error, Reason}
    end.

-spec stop() -> ok.
stop() ->
    ok = rabbit_registry:unregister(exchange, atom_to_binary(?TYPE)),
    ok = rabbit_json_limits:unregister(),
    _ = persistent_term:erase(?TYPE),
    Handles = rabbit_json_handles:all(),
    _ = rabbit_sup:stop_child(rabbit_json_sup_sup),
    lists:foreach(fun rabbit_json_job:close/1, Handles),
    ok = rabbit_json_nif:stop_jobs(),
    rabbit_json_prometheus:deregister().
