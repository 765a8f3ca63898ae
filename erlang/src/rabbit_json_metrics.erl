%% The counters of one exchange on one node, which publishers bump directly. The node's sums are counted
%% too, as adding them up would make them fall when an exchange is deleted.
-module(rabbit_json_metrics).

-export([new/0, add/3, get/2, may_log/2, checksum/1, set_checksum/2, count_unreadable/1, unreadable_at/1]).
-export([start/0, add_to_node/2, of_node/1]).

-export_type([t/0, counter/0, topic/0]).

-define(LOG_INTERVAL_MS, 10_000).
%% The binds of one deploy come all at once, and each warning is about another.
-define(DOUBTFUL_AT_ONCE, 100).
-define(SLOTS, 22).

-opaque t() :: atomics:atomics_ref().
-type counter() :: routed | selected | unmatched | unreadable | empty | filter_errors | filter_failures | bad_audiences
                 | crashes | dirty_calls | resyncs.
-type node_counter() :: counter() | unawaited_changes.
-type topic() :: unreadable | limit | bad_audience | custom | crash | costly | bad_time | doubtful.

-spec slot(node_counter() | checksum | unreadable_at | {logged, topic()}) -> 1..?SLOTS.
slot(routed) -> 1;
slot(unmatched) -> 2;
slot(unreadable) -> 3;
slot(filter_errors) -> 4;
slot(bad_audiences) -> 5;
slot(crashes) -> 6;
slot(dirty_calls) -> 7;
slot(resyncs) -> 8;
slot({logged, unreadable}) -> 9;
slot({logged, limit}) -> 10;
slot({logged, bad_audience}) -> 11;
slot({logged, custom}) -> 12;
slot({logged, crash}) -> 13;
slot({logged, costly}) -> 14;
slot({logged, bad_time}) -> 15;
slot({logged, doubtful}) -> 16;
slot(unawaited_changes) -> 17;
slot(checksum) -> 18;
slot(selected) -> 19;
slot(empty) -> 20;
slot(filter_failures) -> 21;
slot(unreadable_at) -> 22.

-spec new() -> t().
new() -> atomics:new(?SLOTS, []).

-spec add(t(), counter(), non_neg_integer()) -> ok.
add(Metrics, Counter, Amount) ->
    ok = atomics:add(Metrics, slot(Counter), Amount),
    add_to_node(Counter, Amount).

-spec get(t(), counter()) -> integer().
get(Metrics, Counter) -> atomics:get(Metrics, slot(Counter)).

-spec count_unreadable(t()) -> ok.
count_unreadable(Metrics) ->
    ok = atomics:put(Metrics, slot(unreadable_at), os:system_time(second)),
    add(Metrics, unreadable, 1).

-spec unreadable_at(t()) -> integer().
unreadable_at(Metrics) -> atomics:get(Metrics, slot(unreadable_at)).

%% The sums stay when the plugin stops, since publishers may still be at work.
-spec start() -> ok.
start() -> persistent_term:put(?MODULE, counters:new(?SLOTS, [write_concurrency])).

-spec add_to_node(node_counter(), non_neg_integer()) -> ok.
add_to_node(Counter, Amount) -> counters:add(persistent_term:get(?MODULE), slot(Counter), Amount).

-spec of_node(node_counter()) -> integer().
of_node(Counter) -> counters:get(persistent_term:get(?MODULE), slot(Counter)).

%% Of the bindings in the router. It is here so that the watchdog can read it without waking the owner.
-spec checksum(t()) -> integer().
checksum(Metrics) -> atomics:get(Metrics, slot(checksum)).

-spec set_checksum(t(), integer()) -> ok.
set_checksum(Metrics, Checksum) -> atomics:put(Metrics, slot(checksum), Checksum).

%% True for one caller in each interval. The slot has the time up to which intervals are used up.
-spec may_log(t(), topic()) -> boolean().
may_log(Metrics, Topic) ->
    Slot = slot({logged, Topic}),
    Used = atomics:get(Metrics, Slot),
    Now = erlang:monotonic_time(millisecond),
    Start = if Used =:= 0 -> Now; true -> max(Used, Now) end,
    Ahead = if Topic =:= doubtful -> ?DOUBTFUL_AT_ONCE - 1; true -> 0 end,
    Start =< Now + Ahead * ?LOG_INTERVAL_MS
        andalso (atomics:compare_exchange(Metrics, Slot, Used, Start + ?LOG_INTERVAL_MS) =:= ok
                 orelse may_log(Metrics, Topic)).
