%% Where publishers hand messages to the traces on this node. They never wait: a message for which
%% a trace has no room is only counted.
-module(rabbit_json_taps).

-include("rabbit_json_exchange.hrl").

-export([create_table/0, open/4, renew/1, close/1, offer/2, release/2, offered/1]).

-export_type([t/0, sample/0]).

%% In one vhost.
-define(MOST_OF_USER, 2).
%% What may wait for one trace, besides the last message. Each counts for so much that 256 fill it.
-define(ROOM_BYTES, 8 * 1024 * 1024).
-define(LEAST_BYTES, ?ROOM_BYTES div 256).

-define(OFFERED, 1).
-define(WAITING_BYTES, 2).

%% The fields are untyped, as a match pattern uses them too.
-record(tap, {exchange, user, reader, until, counts}).

-opaque t() :: #tap{}.
-type sample() :: {rabbit_json_message:t(), rabbit_json_job:verdicts()}.

-spec create_table() -> ok.
create_table() ->
    ?MODULE = ets:new(?MODULE, [named_table, public, bag, {read_concurrency, true}, {keypos, #tap.exchange}]),
    ok.

%% `Reader' is sent `{sample, Bytes, Sample}' until the monotonic millisecond `Until', and releases each.
-spec open(rabbit_exchange:name(), rabbit_types:username(), Reader :: pid(), Until :: integer()) ->
          {ok, t()} | {full, Most :: pos_integer()}.
open(Name, User, Reader, Until) ->
    Tap = #tap{exchange = Name, user = User, reader = Reader, until = Until, counts = atomics:new(2, [])},
    true = ets:insert(?MODULE, Tap),
    OfUser = ets:match_object(?MODULE, #tap{exchange = Name#resource{name = '_'}, user = User, _ = '_'}),
    {Living, Dead} = lists:partition(fun(#tap{reader = Pid}) -> is_process_alive(Pid) end, OfUser),
    lists:foreach(fun close/1, Dead),
    case length(Living) =< ?MOST_OF_USER of
        true ->
            ok = renew(Tap),
            {ok, Tap};
        false ->
            ok = close(Tap),
            {full, ?MOST_OF_USER}
    end.

%% A router that is rebuilt gets a new handle. Writing it each time would hold up all publishers.
-spec renew(t()) -> ok.
renew(#tap{exchange = Name}) ->
    _ = [rabbit_json_handles:set_traced(Name, true) || #handle{is_traced = false} <- rabbit_json_handles:lookup(Name)],
    ok.

%% In this order, a tap that opens meanwhile is not switched off.
-spec close(t()) -> ok.
close(#tap{exchange = Name} = Tap) ->
    true = ets:delete_object(?MODULE, Tap),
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
