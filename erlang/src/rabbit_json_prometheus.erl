%% This node's figures on the broker's own /metrics, if the Prometheus plugin runs.
-module(rabbit_json_prometheus).
-behaviour(prometheus_collector).

-include("rabbit_json_exchange.hrl").

-export([register/0, deregister/0]).
-export([collect_mf/2, deregister_cleanup/1]).

-define(COUNTERS,
        [{routed, "routed_messages_total", "Messages that matched at least one binding"},
         {selected, "selected_messages_total", "Messages that matched a binding with a condition"},
         {unmatched, "unmatched_messages_total", "Messages that matched no binding"},
         {unreadable, "unreadable_messages_total", "Messages whose body was needed and could not be read"},
         {empty, "empty_messages_total", "Messages whose body was needed and was empty"},
         {filter_errors, "filter_errors_total", "Evaluations of a binding that met an error or a limit"},
         {filter_failures, "filter_failures_total", "Those that met a limit, or whose custom filter failed"},
         {bad_audiences, "invalid_audiences_total", "Messages whose audience did not compile"},
         {crashes, "routing_crashes_total", "Messages on which routing crashed"},
         {dirty_calls, "dirty_calls_total", "Messages that were too much work for a scheduler, and were left to a job"},
         {resyncs, "resyncs_total", "Times that the index was repaired from the stored bindings"}]).

%% In the order of `rabbit_json_nif:usage/0'.
-define(OF_NODE,
        [{gauge, "jobs", "Jobs that run or wait"},
         {gauge, "job_memory_bytes", "Memory that large jobs have reserved"},
         {gauge, "filter_memory_bytes", "Estimated memory of all filters and indexes"},
         {counter, "filters_compiled_total", "Times that a filter was compiled"}]).

%% What has figures: its labels, its counters, and its bindings and their memory.
-type subject() :: {[{atom(), binary()}], fun((rabbit_json_metrics:counter()) -> integer()), [non_neg_integer()]}.

%% Repeated, since Prometheus may be enabled at any time.
-spec register() -> ok.
register() -> if_running(fun(Registry) -> prometheus_registry:register_collector(Registry, ?MODULE) end).

-spec deregister() -> ok.
deregister() -> if_running(fun(Registry) -> prometheus_registry:deregister_collector(Registry, ?MODULE) end).

-spec if_running(fun((prometheus_registry:registry()) -> term())) -> ok.
if_running(Call) ->
    _ = [try Call(Registry) catch _:_ -> stopped end
         || whereis(prometheus_sup) =/= undefined, Registry <- [default, 'per-object']],
    ok.

-spec deregister_cleanup(prometheus_registry:registry()) -> ok.
deregister_cleanup(_Registry) -> ok.

%% As the broker's own: sums for the node, unless each object was asked for.
-spec collect_mf(prometheus_registry:registry(), prometheus_collector:collect_mf_callback()) -> ok.
collect_mf(Registry, Emit) ->
    Family = fun(Name, Help, Type, Samples) ->
                     Prefixed = iolist_to_binary(["rabbitmq_json_exchange_", Name]),
                     Emit(prometheus_model_helpers:create_mf(Prefixed, Help, Type, Samples))
             end,
    Subjects = case Registry =:= 'per-object'
                   orelse application:get_env(rabbitmq_prometheus, return_per_object_metrics, false) of
                   true -> lists:map(fun of_exchange/1, rabbit_json_handles:all());
                   false -> [of_node()]
               end,
    _ = [Family(Name, Help, counter, [{Labels, Count(Counter)} || {Labels, Count, _} <- Subjects])
         || {Counter, Name, Help} <- ?COUNTERS],
    _ = Family("bindings", "Bindings, by how they are routed", gauge,
               [{Labels ++ [{status, Status}], Count}
                || {Labels, _, [Indexed, Scanned, Invalid, _]} <- Subjects,
                   {Status, Count} <- [{indexed, Indexed}, {scanned, Scanned}, {invalid, Invalid}]]),
    _ = Family("index_memory_bytes", "Estimated memory of the native index", gauge,
               [{Labels, Bytes} || {Labels, _, [_, _, _, Bytes]} <- Subjects]),
    _ = [Family(Name, Help, Type, [Value])
         || {{Type, Name, Help}, Value} <- lists:zip(?OF_NODE, tuple_to_list(rabbit_json_nif:usage()))],
    _ = Family("filter_memory_limit_bytes", "Filter memory past which new binds are refused", gauge,
               [rabbit_json_limits:filter_memory()]),
    _ = Family("unawaited_changes_total", "Times that a change was confirmed without a node that gave no sign of life",
               counter, [rabbit_json_metrics:of_node(unawaited_changes)]),
    ok.

-spec of_exchange(#handle{}) -> subject().
of_exchange(#handle{name = #resource{virtual_host = VHost, name = Name}, metrics = Metrics} = Handle) ->
    {[{vhost, VHost}, {exchange, rabbit_misc:utf8_safe(Name)}],
     fun(Counter) -> rabbit_json_metrics:get(Metrics, Counter) end,
     census(Handle)}.

-spec of_node() -> subject().
of_node() ->
    Add = fun(Handle, Sums) -> lists:zipwith(fun erlang:'+'/2, census(Handle), Sums) end,
    {[], fun rabbit_json_metrics:of_node/1, lists:foldl(Add, [0, 0, 0, 0], rabbit_json_handles:all())}.

-spec census(#handle{}) -> [non_neg_integer()].
census(#handle{router = Router}) ->
    tuple_to_list(rabbit_json_nif:census(Router)).
