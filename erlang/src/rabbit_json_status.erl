%% How much of the plugin is there for the calling process.
-module(rabbit_json_status).

-include("rabbit_json_exchange.hrl").

-export([is_running/0, can_await_owner/0]).

-spec is_running() -> boolean().
is_running() ->
    try rabbit_registry:lookup_module(exchange, ?TYPE) =:= {ok, rabbit_exchange_type_json}
    catch error:badarg -> false
    end.

%% Whether the caller can wait for an owner. At shutdown, a plugin that was enabled at run time stops
%% before channels and queues do. And our own processes publish when the broker logs to an exchange.
-spec can_await_owner() -> boolean().
can_await_owner() ->
    Ancestors = case get('$ancestors') of undefined -> []; Known -> Known end,
    whereis(rabbit_json_sup_sup) =/= undefined andalso not lists:member(rabbit_json_sup_sup, Ancestors).
