%% Where publishers hand messages to the traces on this node. They never wait: a message for which
%% a trace has no room is only counted.
-module(rabbit_json_taps).

-include("rabbit_json_exchange.hrl").

-export([create_tables/0, open/4, renew/1, close/1, offer/2, release/2, offered/1]).

-export_type([t/0, sample/0]).

%% In one vhost.
-define(MOST_OF_USER, 2).
%% The same taps by their slots. A user has so many, and takes one in a single step.
-define(SLOTS, rabbit_json_tap_slots).
%% What may wait for one trace, besides the last message. Each counts for so much that 256 fill it.
-define(ROOM_BYTES, 8 * 1024 * 1024).
-define(LEAST_BYTES, ?ROOM_BYTES div 256).

-define(OFFERED, 1).
-define(WAITING_BYTES, 2).

-record(tap, {exchange :: rabbit_exchange:name(),
              slot :: {rabbit_types:vhost(), rabbit_types:username(), pos_integer()},
              reader :: pid(),
              until :: integer(),
              counts :: atomics:atomics_ref()}).

-opaque t() :: #tap{}.
-type sample() :: {rabbit_json_message:t(), rabbit_json_job:verdicts()}.

-spec create_tables() -> ok.
create_tables() ->
    ?MODULE = ets:new(?MODULE, [named_table, public, bag, {read_concurrency, true}, {keypos, #tap.exchange}]),
    ?SLOTS = ets:new(?SLOTS, [named_table, public, {keypos, #tap.slot}]),
    ok.

%% `Reader' is sent `{sample, Bytes, Sample}' until the monotonic millisecond `Until', and releases each.
-spec open(rabbit_exchange:name(), rabbit_types:username(), Reader :: pid(), Until :: integer()) ->
          {ok, t()} | {full, Most :: pos_integer()}.
open(#resource{virtual_host = VHost} = Name, User, Reader, Until) ->
    Choices = [#tap{exchange = Name, slot = {VHost, User, N}, reader = Reader, until = Until, counts = atomics:new(2, [])}
               || N <- lists:seq(1, ?MOST_OF_USER)],
    case lists:search(fun take_slot/1, Choices) of
        {value, Tap} ->
            true = ets:insert(?MODULE, Tap),
            ok = renew(Tap),
            {ok, Tap};
        false ->
            {full, ?MOST_OF_USER}
    end.

-spec take_slot(t()) -> boolean().
take_slot(#tap{slot = Slot} = Tap) ->
    _ = [close(Dead) || #tap{reader = Reader} = Dead <- ets:lookup(?SLOTS, Slot), not is_process_alive(Reader)],
    ets:insert_new(?SLOTS, Tap).

%% A router that is rebuilt gets a new handle. Writing it each time would hold up all publishers.
-spec renew(t()) -> ok.
renew(#tap{exchange = Name}) ->
    _ = [rabbit_json_handles:set_traced(Name, true) || #handle{is_traced = false} <- rabbit_json_handles:lookup(Name)],
    ok.

%% In this order, a tap that opens meanwhile is not switched off.
-spec close(t()) -> ok.
close(#tap{exchange = Name} = Tap) ->
    true = ets:delete_object(?MODULE, Tap),
    true = ets:delete_object(?SLOTS, Tap),
    ok = rabbit_json_handles:set_traced(Name, false),
    lists:foreach(fun renew/1, ets:lookup(?MODULE, Name)).

-spec offer(rabbit_exchange:name(), sample()) -> ok.
offer(Name, Sample) ->
    Now = erlang:monotonic_time(millisecond),
    Offer = fun(#tap{until = Until} = Tap) when Until < Now ->
                    close(Tap);
               (#tap{reader = Reader, counts = Counts}) ->
                    ok = atomics:add(Counts, ?OFFERED, 1),
                    _ = [Reader ! {sample, Bytes, Sample}
                         || atomics:get(Counts, ?WAITING_BYTES) < ?ROOM_BYTES,
                            Bytes <- [max(?LEAST_BYTES, erlang:external_size(Sample))],
                            atomics:add(Counts, ?WAITING_BYTES, Bytes) =:= ok],
                    ok
            end,
    %% The table goes when the plugin stops.
    try lists:foreach(Offer, ets:lookup(?MODULE, Name)) catch error:badarg -> ok end.

-spec release(t(), Bytes :: pos_integer()) -> ok.
release(#tap{counts = Counts}, Bytes) ->
    atomics:sub(Counts, ?WAITING_BYTES, Bytes).

-spec offered(t()) -> integer().
offered(#tap{counts = Counts}) ->
    atomics:get(Counts, ?OFFERED).
