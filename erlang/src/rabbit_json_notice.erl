%% Tells every node of a change before the client hears that it was made. The broker calls an
%% exchange's callbacks on one node only. A notice says where to look; the store says what is so.
-module(rabbit_json_notice).

-export([announce/3, deliver/3]).

-export_type([serial/0, change/0]).

%% What a frozen node adds to a bind.
-define(REMOTE_TIMEOUT_MS, 2000).
-define(REPLICA_TIMEOUT_MS, 1000).
%% Listing the exchange beats sending and checking more bindings than this.
-define(MOST_BINDINGS, 200).

-type serial() :: pos_integer() | none | transaction.
-type change() :: created | deleted | unknown | {bound | unbound, [rabbit_types:binding()]}.

%% Never fails: the change is committed, and the watchdog repairs a lost notice.
-spec announce(rabbit_exchange:name(), serial(), change()) -> ok.
announce(_Name, transaction, _Change) ->
    %% Mnesia's recovery calls again after the commit.
    ok;
announce(Name, Serial, {_, Bindings}) when length(Bindings) > ?MOST_BINDINGS ->
    announce(Name, Serial, unknown);
announce(Name, Serial, Change) ->
    Deadline = {abs, erlang:monotonic_time(millisecond) + ?REMOTE_TIMEOUT_MS},
    Requests = [erpc:send_request(Node, ?MODULE, deliver, [Name, Serial, Change]) || Node <- nodes()],
    _ = catch deliver(Name, Serial, Change),
    lists:foreach(fun(Request) -> catch erpc:receive_response(Request, Deadline) end, Requests).

%% The wait for the local replica happens here, so that it does not hold up the owner.
-spec deliver(rabbit_exchange:name(), serial(), change()) -> ok.
deliver(Name, Serial, Change) ->
    Deadline = erlang:monotonic_time(millisecond) + ?REPLICA_TIMEOUT_MS,
    case rabbit_json_status:is_running() andalso await_replica(Name, Serial, Change, Deadline) of
        false -> ok;
        replicated when is_integer(Serial) -> rabbit_json_owner:notice(Name, Serial, Change);
        _ -> rabbit_json_owner:notice(Name, none, unknown)
    end.

-spec await_replica(rabbit_exchange:name(), serial(), change(), integer()) -> replicated | timeout.
await_replica(Name, Serial, Change, Deadline) ->
    case {is_replicated(Name, Serial, Change), erlang:monotonic_time(millisecond) < Deadline} of
        {true, _} ->
            replicated;
        {false, true} ->
            timer:sleep(1),
            await_replica(Name, Serial, Change, Deadline);
        {false, false} ->
            timeout
    end.

-spec is_replicated(rabbit_exchange:name(), serial(), change()) -> boolean().
is_replicated(Name, _Serial, deleted) -> rabbit_json_store:exchange(Name) =:= not_found;
is_replicated(_Name, none, _Change) -> true;
is_replicated(Name, Serial, _Change) -> rabbit_json_store:next_serial(Name) > Serial.
