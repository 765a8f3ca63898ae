%% The node's housekeeping. It has routers built in the background at start, replaces dead owners,
%% and sweeps: each exchange is compared with the store, for the changes that move no serial.
-module(rabbit_json_sweeper).
-behaviour(gen_server).

-include("rabbit_json_exchange.hrl").

-export([start_link/0]).
-export([init/1, handle_call/3, handle_cast/2, handle_info/2]).

-define(TICK_MS, 500).
-define(SWEEP_MS, 60_000).
%% After each exchange a sweep rests this many times as long. On Khepri, listing one exchange
%% reads all the bindings of the broker.
-define(REST, 9).

-record(state, {due :: integer(), sweep :: pid() | undefined}).

%% It has no name, which a predecessor that is still exiting could hold.
-spec start_link() -> gen_server:start_ret().
start_link() ->
    gen_server:start_link(?MODULE, [], []).

-spec init([]) -> {ok, #state{}}.
init([]) ->
    process_flag(trap_exit, true),
    ok = net_kernel:monitor_nodes(true),
    self() ! tick,
    {ok, #state{due = now_ms()}}.

-spec handle_call(term(), gen_server:from(), #state{}) -> {reply, ok, #state{}}.
handle_call(_Request, _From, State) -> {reply, ok, State}.

-spec handle_cast(term(), #state{}) -> {noreply, #state{}}.
handle_cast(_Request, State) -> {noreply, State}.

-spec handle_info(term(), #state{}) -> {noreply, #state{}}.
handle_info(tick, #state{due = Due, sweep = Sweep} = State) ->
    _ = erlang:send_after(?TICK_MS, self(), tick),
    _ = [catch rabbit_json_sup:owner(Name)
         || #handle{name = Name, owner = Owner} <- rabbit_json_handles:all(), not is_process_alive(Owner)],
    ok = rabbit_json_prometheus:register(),
    ok = rabbit_json_job:forget_pending(),
    case Sweep =:= undefined andalso now_ms() >= Due andalso rabbit:is_running() of
        true -> {noreply, #state{due = now_ms() + ?SWEEP_MS, sweep = spawn_link(fun sweep/0)}};
        false -> {noreply, State}
    end;
handle_info({'EXIT', Sweep, _Reason}, #state{sweep = Sweep} = State) ->
    {noreply, State#state{sweep = undefined}};
handle_info({Event, _Node}, State) when Event =:= nodeup; Event =:= nodedown ->
    {noreply, State#state{due = now_ms()}};
handle_info(_Other, State) ->
    {noreply, State}.

-spec sweep() -> ok.
sweep() ->
    IsBuilt = fun(Name) -> rabbit_json_handles:lookup(Name) =/= [] end,
    {Built, Unbuilt} = lists:partition(IsBuilt, rabbit_json_store:exchanges()),
    lists:foreach(fun rabbit_json_owner:await/1, Unbuilt),
    lists:foreach(fun(Name) ->
                          {Microseconds, _} = timer:tc(rabbit_json_owner, resync, [Name]),
                          timer:sleep(?REST * Microseconds div 1000)
                  end, Built).

-spec now_ms() -> integer().
now_ms() -> erlang:monotonic_time(millisecond).
