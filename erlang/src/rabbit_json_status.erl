%% How much of the plugin is there for the calling process.
-module(rabbit_json_status).

-include("rabbit_json_exchange.hrl").

-export([is_running/0, of_caller/0]).

-spec is_running() -> boolean().
is_running() ->
    try rabbit_registry:lookup_module(exchange, ?TYPE) =:= {ok, rabbit_exchange_type_json}
    catch error:badarg -> false
    end.

%% Only a caller that is `served' can wait for an owner. At shutdown, a plugin that was enabled at run
%% time stops before channels and queues do. And our own processes publish when the broker logs to an exchange.
-spec of_caller() -> served | ours | stopping | disabled.
of_caller() ->
    Ancestors = case get('$ancestors') of undefined -> []; Known -> Known end,
    case {is_running(), lists:member(rabbit_json_sup_sup, Ancestors), whereis(rabbit_json_sup_sup)} of
        {false, _, _} -> disabled;
        {true, true, _} -> ours;
        {true, false, undefined} -> stopping;
        {true, false, _} -> served
    end.
