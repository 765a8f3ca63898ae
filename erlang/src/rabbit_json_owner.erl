%% The only writer of one exchange's router on this node. It keeps the router equal to the store,
%% by notices and by a watchdog on the exchange's serial. It is never on the message path, except
%% that a message waits here for a router that is not built yet.
-module(rabbit_json_owner).
-behaviour(gen_server).

-include("rabbit_json_exchange.hrl").

-export([start_link/1, await/1, notice/3, resync/1, mirror/1]).
-export([init/1, handle_continue/2, handle_call/3, handle_cast/2, handle_info/2]).

-define(WATCHDOG_MS, 500).
%% How long an unbind waits for the notices of earlier changes before the store is listed instead.
-define(GAP_MS, 100).
%% After a resync the watchdog rests this many times as long, so that it cannot swamp the store,
%% but never so long that a lost notice would go unrepaired for two seconds.
-define(REST, 4).
-define(LONGEST_REST_MS, 1000).

-record(state, {name :: rabbit_exchange:name(),
                mirror :: rabbit_json_mirror:t() | undefined,
                serials = rabbit_json_serials:new(1) :: rabbit_json_serials:t(),
                %% Unbinds that wait for a gap to close. A resync waits here too, as an unbind of nothing.
                deferred = [] :: [{pos_integer(), [rabbit_types:binding()], gen_server:from()}],
                %% When the last listing began, in native time, and when the next may.
                listed_at :: integer(),
                rest_until :: integer()}).

-type name() :: rabbit_exchange:name().
-type failure() :: not_found | unavailable.
-type result() :: {noreply, #state{}} | {stop, normal, #state{}}.

-spec start_link(name()) -> gen_server:start_ret().
start_link(Name) ->
    gen_server:start_link(?MODULE, Name, []).

%% Returns once the router is built.
-spec await(name()) -> ok | failure().
await(Name) -> call(Name, await).

%% Returns once publishers on this node see the change.
-spec notice(name(), pos_integer() | none, rabbit_json_notice:change()) -> ok.
notice(Name, Serial, Change) ->
    case {Change, rabbit_json_handles:lookup(Name)} of
        %% Nothing can be stale. At boot the sweeper builds the routers, one at a time.
        {created, []} ->
            case rabbit:is_running() of
                true -> gen_server:cast(rabbit_json_sup:owner(Name), {see, Serial});
                false -> ok
            end;
        _ ->
            call_twice(Name, Serial, Change)
    end.

%% An owner that died meanwhile is replaced by the second call.
-spec call_twice(name(), pos_integer() | none, rabbit_json_notice:change()) -> ok.
call_twice(Name, Serial, Change) ->
    _ = case call(Name, request(Serial, Change)) of
            unavailable -> call(Name, request(Serial, Change));
            Answer -> Answer
        end,
    ok.

-spec request(pos_integer() | none, rabbit_json_notice:change()) -> tuple().
request(Serial, {_, _} = Change) -> {notice, Serial, Change};
request(Serial, created) -> {created, Serial};
request(_Serial, _Change) -> {resync, erlang:monotonic_time()}.

-spec resync(name()) -> ok | failure().
resync(Name) -> call(Name, request(none, unknown)).

-spec mirror(name()) -> {ok, rabbit_json_mirror:t()} | failure().
mirror(Name) -> call(Name, mirror).

-spec call(name(), term()) -> term().
call(Name, Request) ->
    try
        gen_server:call(rabbit_json_sup:owner(Name), Request, infinity)
    catch exit:_ ->
            %% An owner stops when its exchange is gone, but that may have been declared again.
            case catch rabbit_json_store:exchange(Name) of
                not_found -> not_found;
                _ -> unavailable
            end
    end.

%% Exits are not trapped: an owner that outlived its supervisor would write to the next one's tables.
-spec init(name()) -> {ok, #state{}, {continue, build}}.
init(Name) ->
    _ = erlang:send_after(?WATCHDOG_MS, self(), watchdog),
    {ok, #state{name = Name, listed_at = erlang:monotonic_time(), rest_until = now_ms()}, {continue, build}}.

-spec handle_continue(build, #state{}) -> result().
handle_continue(build, State) ->
    synchronise(State).

-spec handle_call(term(), gen_server:from(), #state{}) -> result() | {reply, term(), #state{}}.
handle_call(await, _From, State) ->
    {reply, ok, State};
handle_call(mirror, _From, #state{mirror = Mirror} = State) ->
    {reply, {ok, Mirror}, State};
handle_call({notice, Serial, {bound, Bindings}}, From, #state{mirror = Mirror} = State) ->
    ok = rabbit_json_mirror:change(lists:filter(fun rabbit_json_store:has_binding/1, Bindings), [], Mirror),
    ok = gen_server:reply(From, ok),
    {noreply, see(Serial, State)};
%% To change a filter, clients bind the new one and then unbind the old. Had the first notice been
%% lost, acting on the second would leave neither, so an unbind waits for all that came before.
handle_call({notice, Serial, {unbound, Bindings}}, From, #state{deferred = Deferred} = State) ->
    Seen = see(Serial, State#state{deferred = [{Serial, Bindings, From} | Deferred]}),
    _ = lists:keymember(From, 3, Seen#state.deferred) andalso erlang:send_after(?GAP_MS, self(), {gap, From}),
    {noreply, Seen};
%% Khepri announces each exchange again when a node boots. One that is really new has started its
%% serials anew.
handle_call({created, Serial}, From, #state{serials = Serials} = State) ->
    case rabbit_json_serials:is_next(Serial, Serials) of
        true -> {reply, ok, see(Serial, State)};
        false -> handle_call({resync, erlang:monotonic_time()}, From, State)
    end;
%% One listing serves all the requests that were made before it began.
handle_call({resync, AskedAt}, _From, #state{listed_at = ListedAt} = State) when AskedAt < ListedAt ->
    {reply, ok, State};
handle_call({resync, _AskedAt}, From, #state{deferred = Deferred} = State) ->
    synchronise(State#state{deferred = [{1, [], From} | Deferred]}).

-spec handle_cast({see, pos_integer()}, #state{}) -> result().
handle_cast({see, Serial}, State) ->
    {noreply, see(Serial, State)}.

-spec handle_info(term(), #state{}) -> result().
handle_info(watchdog, #state{rest_until = RestUntil} = State) ->
    _ = erlang:send_after(?WATCHDOG_MS, self(), watchdog),
    case {check(State), now_ms() < RestUntil} of
        {{ok, Checked}, _} -> {noreply, State#state{serials = Checked}};
        {behind, true} -> {noreply, State};
        {behind, false} -> synchronise(State)
    end;
handle_info({gap, From}, #state{deferred = Deferred} = State) ->
    case lists:keymember(From, 3, Deferred) of
        true -> synchronise(State);
        false -> {noreply, State}
    end;
handle_info(_Other, State) ->
    {noreply, State}.

-spec check(#state{}) -> {ok, rabbit_json_serials:t()} | behind.
check(#state{name = Name, mirror = Mirror, serials = Serials}) ->
    case rabbit_json_store:exchange(Name) of
        {ok, X} ->
            case rabbit_json_mirror:is_of(X, Mirror) of
                true -> rabbit_json_serials:check(rabbit_json_store:next_serial(Name), Serials);
                false -> behind
            end;
        not_found ->
            behind
    end.

%% Notes a serial, and applies the unbinds that no longer wait for any.
-spec see(pos_integer(), #state{}) -> #state{}.
see(Serial, #state{mirror = Mirror, serials = Earlier, deferred = Deferred} = State) ->
    Serials = rabbit_json_serials:see(Serial, Earlier),
    {Waiting, Due} = lists:partition(fun({S, _, _}) -> rabbit_json_serials:has_gap_before(S, Serials) end, Deferred),
    {Present, Absent} = lists:partition(fun rabbit_json_store:has_binding/1, lists:append([Bs || {_, Bs, _} <- Due])),
    ok = rabbit_json_mirror:change(Present, Absent, Mirror),
    ok = release(Due),
    State#state{serials = Serials, deferred = Waiting}.

%% Makes the router equal to a listing of the store, building it if need be.
-spec synchronise(#state{}) -> result().
synchronise(#state{name = Name, mirror = Mirror, deferred = Deferred} = State) ->
    {Started, ListedAt} = {now_ms(), erlang:monotonic_time()},
    %% Read first, so that whatever the listing misses has a later serial.
    Next = rabbit_json_store:next_serial(Name),
    case rabbit_json_store:exchange(Name) of
        {ok, X} ->
            Synchronised = case Mirror =/= undefined andalso rabbit_json_mirror:is_of(X, Mirror) of
                               true ->
                                   ok = repair(Name, Next, Mirror),
                                   Mirror;
                               false ->
                                   ok = rabbit_json_mirror:drop(Mirror),
                                   rabbit_json_mirror:build(X)
                           end,
            ok = release(Deferred),
            {noreply, State#state{mirror = Synchronised,
                                  serials = rabbit_json_serials:new(Next),
                                  deferred = [],
                                  listed_at = ListedAt,
                                  rest_until = now_ms() + min(?REST * (now_ms() - Started), ?LONGEST_REST_MS)}};
        not_found ->
            _ = rabbit_json_mirror:discard(Name),
            {stop, normal, State}
    end.

-spec repair(name(), pos_integer(), rabbit_json_mirror:t()) -> ok.
repair(Name, Next, Mirror) ->
    case rabbit_json_mirror:difference(rabbit_json_store:bindings(Name), Mirror) of
        {[], []} ->
            ok;
        {Missing, Stale} ->
            ok = rabbit_json_mirror:count_resync(Mirror),
            %% A listing is not atomic, and can miss both forms of a filter that changes during it.
            {Later, _} = case Stale =/= [] andalso rabbit_json_store:next_serial(Name) =/= Next of
                             true -> rabbit_json_mirror:difference(rabbit_json_store:bindings(Name), Mirror);
                             false -> {[], []}
                         end,
            rabbit_json_mirror:change(Missing ++ Later, Stale, Mirror)
    end.

-spec release([{term(), term(), gen_server:from()}]) -> ok.
release(Deferred) ->
    lists:foreach(fun({_, _, From}) -> gen_server:reply(From, ok) end, Deferred).

-spec now_ms() -> integer().
now_ms() -> erlang:monotonic_time(millisecond).
