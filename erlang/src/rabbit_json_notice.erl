%% Tells every node of a change before the client hears that it was made. The broker calls an
%% exchange's callbacks on one node only. A notice says where to look; the store says what is so.
-module(rabbit_json_notice).

-export([announce/3, deliver/4]).

-export_type([serial/0]).

%% How long a replica that has caught up may still lack the change. A later one must have undone it then.
-define(REPLICA_TIMEOUT_MS, 1000).
%% How long one that is behind may stand still. The sender has given up on it before.
-define(STUCK_MS, 5000).
%% Listing the exchange beats sending and checking more bindings than this.
-define(MOST_BINDINGS, 200).

-type name() :: rabbit_exchange:name().
-type serial() :: pos_integer() | none | transaction.
-type change() :: created | deleted | unknown | {bound | unbound, [rabbit_types:binding()]}.

%% Never fails: the change is committed, and the watchdog repairs a lost notice.
-spec announce(name(), serial(), change()) -> ok.
announce(_Name, transaction, _Change) ->
    %% Mnesia's recovery calls again after the commit.
    ok;
announce(Name, Serial, {_, Bindings}) when length(Bindings) > ?MOST_BINDINGS ->
    announce(Name, Serial, unknown);
announce(Name, Serial, Change) ->
    Calls = rabbit_json_peers:call(?MODULE, deliver, [Name, Serial, Change]),
    _ = try deliver(0, Name, Serial, Change) catch _:_ -> lost end,
    rabbit_json_peers:await(Calls).

%% The wait for the local replica happens here, so that it does not hold up the owner.
-spec deliver(PositionOfSender :: non_neg_integer(), name(), serial(), change()) -> term().
deliver(Position, Name, Serial, Change) ->
    IsReplicated = fun() -> is_replicated(Name, Serial, Change) end,
    case rabbit_json_status:is_running() andalso await_replica(IsReplicated, Position, {0, now_ms()}) of
        false -> ok;
        replicated when is_integer(Serial) -> pass_on(Name, Serial, Change);
        _ -> rabbit_json_owner:ask(Name, unknown)
    end.

-spec pass_on(name(), pos_integer(), change()) -> term().
pass_on(Name, Serial, {Kind, Bindings}) ->
    rabbit_json_owner:ask(Name, {Kind, Serial, Bindings});
pass_on(Name, Serial, created) ->
    case {rabbit_json_handles:lookup(Name), rabbit:is_running()} of
        {[_], _} -> rabbit_json_owner:ask(Name, {created, Serial});
        %% Nothing can be stale.
        {[], true} -> rabbit_json_owner:tell(Name, moved);
        %% At boot the watchdog builds the routers, one at a time.
        {[], false} -> ok
    end;
pass_on(Name, _Serial, _Change) ->
    rabbit_json_owner:ask(Name, unknown).

%% The replica has stood at `Reached' since `Since'. How far it gets beyond the sender's position does not count.
-spec await_replica(fun(() -> boolean()), non_neg_integer(), {Reached :: non_neg_integer(), Since :: integer()}) ->
          replicated | timeout.
await_replica(IsReplicated, Position, {Reached, Since}) ->
    Patience = if Reached < Position -> ?STUCK_MS; true -> ?REPLICA_TIMEOUT_MS end,
    case {IsReplicated(), now_ms() - Since < Patience} of
        {true, _} ->
            replicated;
        {false, true} ->
            timer:sleep(1),
            await_replica(IsReplicated, Position, case min(Position, rabbit_json_store:position()) of
                                                      Reached -> {Reached, Since};
                                                      Further -> {Further, now_ms()}
                                                  end);
        {false, false} ->
            timeout
    end.

-spec is_replicated(name(), serial(), change()) -> boolean().
is_replicated(Name, _Serial, deleted) -> rabbit_json_store:exchange(Name) =:= not_found;
is_replicated(_Name, none, _Change) -> true;
is_replicated(Name, Serial, _Change) -> rabbit_json_store:next_serial(Name) > Serial.

-spec now_ms() -> integer().
now_ms() -> erlang:monotonic_time(millisecond).
