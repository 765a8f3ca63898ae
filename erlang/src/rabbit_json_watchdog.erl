%% Finds the changes that no notice told of, for all exchanges of the node. Each of its rounds runs
%% only if the store has changed since the last, so idle exchanges cost nothing.
-module(rabbit_json_watchdog).

-include("rabbit_json_exchange.hrl").

-export([start_link/1]).

-export_type([round/0]).

-define(TICK_MS, 500).
-define(SWEEP_MS, 60_000).
%% Work is followed by a rest of this many times as long.
-define(REST, 9).
%% But a lost notice must not go unrepaired for two seconds.
-define(LONGEST_REST_MS, 1000).

-type round() :: serials | suspects | sweep.
-type name() :: rabbit_exchange:name().
%% What the last round saw of each exchange.
-type seen() :: #{name() => {Owner :: pid(), Serial :: pos_integer(), Exchange :: term()}}.

-spec start_link(round()) -> {ok, pid()}.
start_link(serials) -> {ok, proc_lib:spawn_link(fun() -> watch_serials(undefined, #{}) end)};
start_link(suspects) -> {ok, proc_lib:spawn_link(fun() -> watch_suspects(undefined) end)};
start_link(sweep) -> {ok, proc_lib:spawn_link(fun() -> ok = net_kernel:monitor_nodes(true), sweep(undefined) end)}.

%% Tells each owner whose serial has moved, and replaces those that died.
-spec watch_serials(term(), seen()) -> no_return().
watch_serials(Last, Seen) ->
    ok = rabbit_json_prometheus:register(),
    _ = attempt(fun rabbit_json_job:forget_pending/0),
    Round = fun() -> maps:from_list([compare(Handle, Seen) || Handle <- rabbit_json_handles:all()]) end,
    {Version, Rest, Outcome} = if_changed(fun() -> {rabbit_json_store:version(), rabbit_json_handles:count()} end,
                                          Last, Round),
    timer:sleep(min(Rest, ?LONGEST_REST_MS)),
    watch_serials(case has_lost_owner() of true -> undefined; false -> Version end,
                  case Outcome of {ok, Now} -> Now; none -> Seen end).

-spec compare(#handle{}, seen()) -> {name(), {pid(), pos_integer(), term()}}.
compare(#handle{name = Name, owner = Owner}, Seen) ->
    Now = {Owner, rabbit_json_store:next_serial(Name), erlang:phash2(rabbit_json_store:exchange(Name))},
    _ = case {Seen, is_process_alive(Owner)} of
            {#{Name := Now}, true} -> ok;
            {#{Name := {Owner, _, _}}, true} -> rabbit_json_owner:tell(Name, moved);
            _ -> {monitor(process, Owner), rabbit_json_owner:tell(Name, moved)}
        end,
    {Name, Now}.

-spec has_lost_owner() -> boolean().
has_lost_owner() ->
    receive {'DOWN', _, process, _, _} -> _ = has_lost_owner(), true
    after 0 -> false
    end.

%% Publishers find the suspects that are gone only if those match. The others would stay listed, and take memory.
-spec watch_suspects(term()) -> no_return().
watch_suspects(Last) ->
    Round = fun() -> maps:foreach(fun(Name, Gone) -> rabbit_json_owner:tell(Name, {missed, Gone}) end,
                                  rabbit_json_suspects:all_gone())
            end,
    {Version, Rest, _} = if_changed(fun() -> {rabbit_json_store:position(), rabbit_json_suspects:count()} end,
                                    Last, Round),
    timer:sleep(Rest),
    watch_suspects(Version).

%% Has the routers built at start, and then compared with the store, for the changes that move no serial.
-spec sweep(term()) -> no_return().
sweep(Last) ->
    case rabbit:is_running() andalso if_changed(fun rabbit_json_store:fingerprint/0, Last, fun sweep_all/0) of
        false -> timer:sleep(?TICK_MS), sweep(Last);
        {undefined, _, _} -> timer:sleep(?TICK_MS), sweep(undefined);
        {Version, _, _} -> await_node_event(?SWEEP_MS), sweep(Version)
    end.

-spec sweep_all() -> ok.
sweep_all() ->
    Built = rabbit_json_handles:all(),
    _ = [rabbit_json_owner:await(Name)
         || Name <- rabbit_json_store:exchanges(), rabbit_json_handles:lookup(Name) =:= []],
    Compare = fun(#handle{name = Name} = Handle) ->
                      rabbit_json_mirror:holds(rabbit_json_store:bindings(Name), Handle)
                          orelse rabbit_json_owner:ask(Name, unknown)
              end,
    %% On Khepri before 4.2, listing one exchange reads all the bindings of the broker.
    lists:foreach(fun(Handle) -> timer:sleep(?REST * element(1, timer:tc(Compare, [Handle])) div 1000) end, Built).

-spec await_node_event(timeout()) -> ok.
await_node_event(Timeout) ->
    receive {_UpOrDown, _Node} -> await_node_event(0)
    after Timeout -> ok
    end.

%% Runs a round unless the version is the last one's. One that fails is repeated, as its version is `undefined'.
-spec if_changed(fun(() -> term()), term(), fun(() -> T)) -> {Version :: term(), RestMs :: integer(), {ok, T} | none}.
if_changed(ReadVersion, Last, Round) ->
    case attempt(ReadVersion) of
        Last -> {Last, ?TICK_MS, none};
        Version ->
            {Microseconds, Outcome} = timer:tc(fun() -> attempt(Round) end),
            {if Outcome =:= none -> undefined; true -> Version end,
             max(?TICK_MS, ?REST * Microseconds div 1000), Outcome}
    end.

%% The store can fail to answer, while the node stops or migrates.
-spec attempt(fun(() -> T)) -> {ok, T} | none.
attempt(Job) ->
    try {ok, Job()} catch _:_ -> none end.
