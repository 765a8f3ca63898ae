%% The only writer of one exchange's index on this node. It keeps the index equal to the store,
%% by hints and by a watchdog on the exchange's serial. It is never on the message path, except
%% that a message waits here for an index that is not built yet.
-module(rabbit_json_owner).
-behaviour(gen_server).

-include("rabbit_json_exchange.hrl").

-export([start_link/1, await/1, hint/3, resync/1, index/1]).
-export([init/1, handle_continue/2, handle_call/3, handle_cast/2, handle_info/2]).

-define(WATCHDOG_MS, 500).
%% How long an unbind waits for the hints of earlier changes before the store is listed instead.
-define(GAP_MS, 100).
%% After a resync the watchdog rests this many times as long, so that it cannot swamp the store,
%% but never so long that a lost hint would go unrepaired for two seconds.
-define(REST, 4).
-define(LONGEST_REST_MS, 1000).

-record(state, {name :: rabbit_exchange:name(),
                index :: rabbit_json_mirror:t() | undefined,
                serials = rabbit_json_serials:new(1) :: rabbit_json_serials:t(),
                %% Unbinds that wait for a gap to close.
                held = [] :: [{pos_integer(), [rabbit_types:binding()], gen_server:from()}],
                %% When the last listing began, in native time, and when the next may.
                listed_at :: integer(),
                rest_until :: integer()}).

-type name() :: rabbit_exchange:name().
-type failure() :: not_found | unavailable.
-type result() :: {noreply, #state{}} | {stop, normal, #state{}}.

-spec start_link(name()) -> gen_server:start_ret().
start_link(Name) ->
    gen_server:start_link(?MODULE, Name, []).

%% Returns once the index is built.
-spec await(name()) -> ok | failure().
await(Name) -> call(Name, await).

%% Returns once publishers on this node see the change.
-spec hint(name(), pos_integer() | none, rabbit_json_notice:change()) -> ok.
hint(Name, Serial, Change) ->
    _ = case {Change, rabbit_json_handles:lookup(Name)} of
            %% Nothing can be stale. At boot the sweeper builds the indexes, one at a time.
            {created, []} -> rabbit:is_running() andalso gen_server:cast(rabbit_json_sup:owner(Name), {see, Serial});
            _ -> call(Name, request(Serial, Change)) =:= unavailable andalso call(Name, request(Serial, Change))
        end,
    ok.

-spec request(pos_integer() | none, rabbit_json_notice:change()) -> tuple().
request(Serial, {_, _} = Change) -> {hint, Serial, Change};
request(Serial, created) -> {created, Serial};
request(_Serial, _Change) -> {resync, erlang:monotonic_time()}.

-spec resync(name()) -> ok | failure().
resync(Name) -> call(Name, request(none, unknown)).

-spec index(name()) -> {ok, rabbit_json_mirror:t()} | failure().
index(Name) -> call(Name, index).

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
handle_call(index, _From, #state{index = Index} = State) ->
    {reply, {ok, Index}, State};
handle_call({hint, Serial, {bound, Bindings}}, From, #state{index = Index} = State) ->
    ok = rabbit_json_mirror:change(lists:filter(fun rabbit_json_store:has_binding/1, Bindings), [], Index),
    ok = gen_server:reply(From, ok),
    {noreply, see(Serial, State)};
%% To change a filter, clients bind the new one and then unbind the old. Had the first hint been
%% lost, acting on the second would leave neither, so an unbind waits for all that came before.
handle_call({hint, Serial, {unbound, Bindings}}, From, #state{held = Held} = State) ->
    Seen = see(Serial, State#state{held = [{Serial, Bindings, From} | Held]}),
    _ = lists:keymember(From, 3, Seen#state.held) andalso erlang:send_after(?GAP_MS, self(), {gap, From}),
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
handle_call({resync, _AskedAt}, From, #state{held = Held} = State) ->
    synchronise(State#state{held = [{1, [], From} | Held]}).

-spec handle_cast({see, pos_integer()}, #state{}) -> result().
handle_cast({see, Serial}, State) ->
    {noreply, see(Serial, State)}.

-spec handle_info(term(), #state{}) -> result().
handle_info(watchdog, #state{name = Name, index = Index, serials = Serials, rest_until = RestUntil} = State) ->
    _ = erlang:send_after(?WATCHDOG_MS, self(), watchdog),
    IsSame = case rabbit_json_store:exchange(Name) of
                 {ok, X} -> rabbit_json_mirror:is_of(X, Index);
                 not_found -> false
             end,
    Check = IsSame andalso rabbit_json_serials:check(rabbit_json_store:next_serial(Name), Serials),
    case {Check, now_ms() < RestUntil} of
        {{ok, Checked}, _} -> {noreply, State#state{serials = Checked}};
        {_, true} -> {noreply, State};
        {_, false} -> synchronise(State)
    end;
handle_info({gap, From}, #state{held = Held} = State) ->
    case lists:keymember(From, 3, Held) of
        true -> synchronise(State);
        false -> {noreply, State}
    end;
handle_info(_Other, State) ->
    {noreply, State}.

%% Notes a serial, and applies the unbinds that no longer wait for any.
-spec see(pos_integer(), #state{}) -> #state{}.
see(Serial, #state{index = Index, serials = Earlier, held = Held} = State) ->
    Serials = rabbit_json_serials:see(Serial, Earlier),
    {Waiting, Due} = lists:partition(fun({S, _, _}) -> rabbit_json_serials:has_gap_before(S, Serials) end, Held),
    {Present, Absent} = lists:partition(fun rabbit_json_store:has_binding/1, lists:append([Bs || {_, Bs, _} <- Due])),
    ok = rabbit_json_mirror:change(Present, Absent, Index),
    ok = release(Due),
    State#state{serials = Serials, held = Waiting}.

%% Makes the index equal to a listing of the store, building it if need be.
-spec synchronise(#state{}) -> result().
synchronise(#state{name = Name, index = Index, held = Held} = State) ->
    {Started, ListedAt} = {now_ms(), erlang:monotonic_time()},
    %% Read first, so that whatever the listing misses has a later serial.
    Next = rabbit_json_store:next_serial(Name),
    case rabbit_json_store:exchange(Name) of
        {ok, X} ->
            Synchronised = case Index =/= undefined andalso rabbit_json_mirror:is_of(X, Index) of
                               true ->
                                   ok = repair(Name, Next, Index),
                                   Index;
                               false ->
                                   ok = rabbit_json_mirror:drop(Index),
                                   rabbit_json_mirror:build(X)
                           end,
            ok = release(Held),
            {noreply, State#state{index = Synchronised,
                                  serials = rabbit_json_serials:new(Next),
                                  held = [],
                                  listed_at = ListedAt,
                                  rest_until = now_ms() + min(?REST * (now_ms() - Started), ?LONGEST_REST_MS)}};
        not_found ->
            _ = rabbit_json_mirror:discard(Name),
            {stop, normal, State}
    end.

-spec repair(name(), pos_integer(), rabbit_json_mirror:t()) -> ok.
repair(Name, Next, Index) ->
    case rabbit_json_mirror:difference(rabbit_json_store:bindings(Name), Index) of
        {[], []} ->
            ok;
        {Missing, Stale} ->
            ok = rabbit_json_mirror:count_resync(Index),
            %% A listing is not atomic, and can miss both forms of a filter that changes during it.
            {Later, _} = case Stale =/= [] andalso rabbit_json_store:next_serial(Name) =/= Next of
                             true -> rabbit_json_mirror:difference(rabbit_json_store:bindings(Name), Index);
                             false -> {[], []}
                         end,
            rabbit_json_mirror:change(Missing ++ Later, Stale, Index)
    end.

-spec release([{term(), term(), gen_server:from()}]) -> ok.
release(Held) ->
    lists:foreach(fun({_, _, From}) -> gen_server:reply(From, ok) end, Held).

-spec now_ms() -> integer().
now_ms() -> erlang:monotonic_time(millisecond).
