%% The counters of one exchange on one node, which publishers bump directly.
-module(rabbit_json_metrics).

-export([new/0, add/3, get/2, may_log/2]).

-export_type([t/0, counter/0, topic/0]).

-define(LOG_INTERVAL_MS, 10_000).
-define(SLOTS, 14).

-opaque t() :: atomics:atomics_ref().
-type counter() :: routed | unmatched | unreadable | filter_errors | bad_audiences | crashes | dirty_calls | resyncs.
-type topic() :: unreadable | limit | bad_audience | custom | crash | costly.

-spec slot(counter() | {logged, topic()}) -> 1..?SLOTS.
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
slot({logged, costly}) -> 14.

-spec new() -> t().
new() -> atomics:new(?SLOTS, []).

-spec add(t(), counter(), non_neg_integer()) -> ok.
add(Metrics, Counter, Amount) -> atomics:add(Metrics, slot(Counter), Amount).

-spec get(t(), counter()) -> integer().
get(Metrics, Counter) -> atomics:get(Metrics, slot(Counter)).

%% True for one caller in each interval.
-spec may_log(t(), topic()) -> boolean().
may_log(Metrics, Topic) ->
    Slot = slot({logged, Topic}),
    Last = atomics:get(Metrics, Slot),
    Now = erlang:monotonic_time(millisecond),
    (Last =:= 0 orelse Now - Last >= ?LOG_INTERVAL_MS)
        andalso atomics:compare_exchange(Metrics, Slot, Last, Now) =:= ok.
