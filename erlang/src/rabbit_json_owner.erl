%% The only writer of one exchange's router on this node. It does what `rabbit_json_protocol' decides.
%% A message waits here only for a router that is not built yet, or that has a binding which is gone.
-module(rabbit_json_owner).
-behaviour(gen_server).

-include("rabbit_json_exchange.hrl").

-export([start_link/1, await/1, mirror/1, ask/2, tell/2]).
-export([init/1, handle_continue/2, handle_call/3, handle_cast/2, handle_info/2]).

-define(IDLE_MS, 5000).

-record(state, {name :: name(), mirror :: rabbit_json_mirror:t(), protocol :: rabbit_json_protocol:t()}).

-type name() :: rabbit_exchange:name().
-type event() :: rabbit_json_protocol:event().
-type failure() :: not_found | unavailable.
-type result() :: {noreply, #state{}} | {stop, normal, name()}.

-spec start_link(name()) -> gen_server:start_ret().
start_link(Name) ->
    gen_server:start_link(?MODULE, Name, [{hibernate_after, ?IDLE_MS}]).

%% Returns once the router is built.
-spec await(name()) -> ok | failure().
await(Name) -> call(Name, await).

-spec mirror(name()) -> {ok, rabbit_json_mirror:t()} | failure().
mirror(Name) -> call(Name, mirror).

%% Returns once publishers on this node see what the event tells of.
-spec ask(name(), event()) -> ok | failure().
ask(Name, Event) -> call(Name, Event).

-spec tell(name(), event()) -> ok.
tell(Name, Event) -> gen_server:cast(find(Name), Event).

%% Asking the supervisor each time would queue the binds of all exchanges there.
-spec find(name()) -> pid().
find(Name) ->
    case [Owner || #handle{owner = Owner} <- rabbit_json_handles:lookup(Name), is_process_alive(Owner)] of
        [Owner] -> Owner;
        [] -> rabbit_json_sup:owner(Name)
    end.

%% An owner stops when its exchange is gone, but that may have been declared again. So a second one is tried.
-spec call(name(), term()) -> term().
call(Name, Request) ->
    case call_once(Name, Request) of
        unavailable -> call_once(Name, Request);
        Answer -> Answer
    end.

-spec call_once(name(), term()) -> term().
call_once(Name, Request) ->
    try
        gen_server:call(find(Name), Request, infinity)
    catch exit:_ ->
            try rabbit_json_store:exchange(Name) of
                not_found -> not_found;
                {ok, _} -> unavailable
            catch _:_ -> unavailable
            end
    end.

%% Exits are not trapped: an owner that outlived its supervisor would write to the next one's tables.
-spec init(name()) -> {ok, name(), {continue, build}}.
init(Name) ->
    {ok, Name, {continue, build}}.

-spec handle_continue(build, name()) -> result().
handle_continue(build, Name) ->
    Protocol = rabbit_json_protocol:new(rabbit_json_store:next_serial(Name)),
    case rabbit_json_store:exchange(Name) of
        {ok, X} -> {noreply, #state{name = Name, mirror = rabbit_json_mirror:build(X), protocol = Protocol}};
        not_found -> stop(Name)
    end.

-spec handle_call(await | mirror | event(), gen_server:from(), #state{}) -> result() | {reply, term(), #state{}}.
handle_call(await, _From, State) -> {reply, ok, State};
handle_call(mirror, _From, #state{mirror = Mirror} = State) -> {reply, {ok, Mirror}, State};
handle_call(Event, From, State) -> handle(Event, From, State).

-spec handle_cast(event(), #state{}) -> result().
handle_cast(Event, State) -> handle(Event, none, State).

-spec handle_info(term(), #state{}) -> result().
handle_info({reminder, _} = Event, State) -> handle(Event, none, State);
handle_info(_Other, State) -> {noreply, State}.

-spec handle(event(), gen_server:from() | none, #state{}) -> result().
handle(Event, Caller, #state{name = Name, mirror = Mirror, protocol = Protocol} = State) ->
    case rabbit_json_mirror:is_of(rabbit_json_store:exchange(Name), Mirror) of
        true ->
            {Actions, Next} = rabbit_json_protocol:handle(Event, Caller, view(State), Protocol),
            lists:foreach(fun(Action) -> ok = act(Action, Mirror) end, Actions),
            {noreply, State#state{protocol = Next}};
        false ->
            stop(Name)
    end.

-spec view(#state{}) -> rabbit_json_protocol:view().
view(#state{name = Name, mirror = Mirror}) ->
    #{has_binding => fun rabbit_json_store:has_binding/1,
      next_serial => fun() -> rabbit_json_store:next_serial(Name) end,
      difference => fun() -> rabbit_json_mirror:difference(rabbit_json_store:bindings(Name), Mirror) end}.

-spec act(rabbit_json_protocol:action(), rabbit_json_mirror:t()) -> ok.
act({change, Add, Remove, HeardOf}, Mirror) ->
    rabbit_json_mirror:change(Add, Remove, HeardOf, Mirror);
act({answer, none}, _Mirror) ->
    ok;
act({answer, Caller}, _Mirror) ->
    gen_server:reply(Caller, ok);
act({remind, Milliseconds, Ticket}, _Mirror) ->
    _ = erlang:send_after(Milliseconds, self(), {reminder, Ticket}),
    ok;
act(repaired, Mirror) ->
    rabbit_json_mirror:count_resync(Mirror).

-spec stop(name()) -> {stop, normal, name()}.
stop(Name) ->
    _ = rabbit_json_mirror:discard(Name),
    {stop, normal, Name}.
