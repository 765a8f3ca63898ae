%% The protocol against a model of one node: a store that changes even between two reads, and
%% notices that are lost, late, doubled and reordered. Some removals have no notice at all.
%%
%% A binding is {Queue, Form}. Each queue always has some form, and changes it as clients do.
-module(rabbit_json_protocol_tests).

-include_lib("eunit/include/eunit.hrl").

-define(QUEUES, [a, b]).

-record(world, {store = [{Queue, 0} || Queue <- ?QUEUES],
                next = 1,
                %% Removals that have yet to take their serial, which is a step of its own.
                unnumbered = [],
                in_flight = [],
                reminders = [],
                %% #{Binding => IsSuspect}
                router = maps:from_list([{{Queue, 0}, false} || Queue <- ?QUEUES]),
                protocol = rabbit_json_protocol:new(1),
                %% #{Caller => Event}, for those not yet answered.
                callers = #{},
                listings = 0,
                faults}).

%% The view has to change the world, so that is kept in the process.
world() -> get(world).
update(Change) -> put(world, Change(world())).

chance(Odds) -> rand:uniform() < Odds.
pick(List) -> lists:nth(rand:uniform(length(List)), List).
forms(Queue, Bindings) -> lists:sort([Binding || {Q, _} = Binding <- Bindings, Q =:= Queue]).
is_stored(Binding) -> lists:member(Binding, (world())#world.store).
has_fault(Fault) -> lists:member(Fault, (world())#world.faults).

announce(Kind, Binding) ->
    Copies = case {has_fault(lost) andalso chance(0.2), has_fault(doubled) andalso chance(0.2)} of
                 {true, _} -> 0;
                 {_, true} -> 2;
                 _ -> 1
             end,
    update(fun(#world{next = Next, in_flight = InFlight} = World) ->
                   World#world{next = Next + 1,
                               in_flight = InFlight ++ lists:duplicate(Copies, {Kind, Next, [Binding]})}
           end).

%% Few forms, so that one that was unbound is often bound again.
change_store(Queue) ->
    #world{store = Store} = World = world(),
    case forms(Queue, Store) of
        [_] = Forms ->
            New = pick([{Queue, Form} || Form <- lists:seq(0, 3)] -- Forms),
            put(world, World#world{store = [New | Store]}),
            announce(bound, New);
        Forms ->
            Old = pick(Forms),
            Loud = [Old || not has_fault(silent)],
            put(world, World#world{store = Store -- [Old], unnumbered = World#world.unnumbered ++ Loud})
    end.

view(IsQuiet) ->
    Meanwhile = fun() -> IsQuiet orelse chance(0.9) orelse change_store(pick(?QUEUES)) end,
    #{has_binding => fun(Binding) -> Meanwhile(), is_stored(Binding) end,
      next_serial => fun() -> Meanwhile(), (world())#world.next end,
      difference => fun() -> Meanwhile(), difference() end}.

difference() ->
    #world{store = Store, router = Router, listings = Listings} = World = world(),
    put(world, World#world{listings = Listings + 1}),
    {Store -- maps:keys(Router), maps:keys(Router) -- Store}.

handle(Event, Caller, View) ->
    Caller =:= none orelse update(fun(World) -> World#world{callers = (World#world.callers)#{Caller => Event}} end),
    {Actions, Protocol} = rabbit_json_protocol:handle(Event, Caller, View, (world())#world.protocol),
    update(fun(World) -> World#world{protocol = Protocol} end),
    lists:foreach(fun act/1, Actions).

act({change, Add, Remove, HeardOf}) ->
    Router = maps:without(Remove, maps:merge(maps:from_keys(Add, false), (world())#world.router)),
    Touched = [Queue || {Queue, _} <- Add ++ Remove ++ HeardOf],
    Mark = fun({Queue, _} = Binding, WasSuspect) ->
                   HasTwin = length(forms(Queue, maps:keys(Router))) > 1,
                   case lists:member(Queue, Touched) of
                       true -> rabbit_json_protocol:is_suspect(queue, HasTwin, fun() -> is_stored(Binding) end);
                       false -> WasSuspect
                   end
           end,
    update(fun(World) -> World#world{router = maps:map(Mark, Router)} end),
    [?assertNotEqual([], forms(Queue, maps:keys(Router))) || Queue <- ?QUEUES];
act({answer, none}) ->
    ok;
act({answer, Caller}) ->
    {_Event, Callers} = maps:take(Caller, (world())#world.callers),
    update(fun(World) -> World#world{callers = Callers} end);
act({remind, _Milliseconds, Ticket}) ->
    update(fun(World) -> World#world{reminders = World#world.reminders ++ [{reminder, Ticket}]} end);
act(repaired) ->
    ok.

%% Takes an item out of a list in the world, and gives it to `Use'.
take(Field, Use) ->
    case element(Field, world()) of
        [] ->
            ok;
        Items ->
            Item = case has_fault(reordered) of true -> pick(Items); false -> hd(Items) end,
            update(fun(World) -> setelement(Field, World, Items -- [Item]) end),
            Use(Item)
    end.

number() -> take(#world.unnumbered, fun(Binding) -> announce(unbound, Binding) end).
deliver(View) -> take(#world.in_flight, fun(Notice) -> handle(Notice, make_ref(), View) end).
remind(View) -> take(#world.reminders, fun(Reminder) -> handle(Reminder, none, View) end).

%% As a publisher does for the suspects that match, and the watchdog for all.
check_suspects(View) ->
    Gone = [Binding || {Binding, true} <- maps:to_list((world())#world.router), not is_stored(Binding)],
    Gone =:= [] orelse handle({missed, Gone}, make_ref(), View).

step() ->
    View = view(false),
    case rand:uniform(20) of
        N when N =< 6 -> change_store(pick(?QUEUES));
        N when N =< 9 -> number();
        N when N =< 16 -> deliver(View);
        17 -> check_suspects(View);
        18 -> handle(moved, none, View);
        19 -> has_fault(late) andalso remind(View);
        20 -> has_fault(late) andalso chance(0.2) andalso handle(unknown, make_ref(), View)
    end.

drain(Fields, Step) ->
    case [Field || Field <- Fields, element(Field, world()) =/= []] of
        [] -> ok;
        _ -> Step(), drain(Fields, Step)
    end.

run(Faults, Seed) ->
    _ = rand:seed(exsss, Seed),
    put(world, #world{faults = Faults}),
    [step() || _ <- lists:seq(1, rand:uniform(120))],
    Quiet = view(true),
    drain([#world.unnumbered, #world.in_flight], fun() -> number(), deliver(Quiet) end),
    handle(moved, none, Quiet),
    drain([#world.reminders], fun() -> remind(Quiet) end),
    %% Even before a suspect is removed, it routes nothing.
    #world{router = Router, store = Store} = world(),
    Routing = [Binding || {Binding, IsSuspect} <- maps:to_list(Router), not IsSuspect orelse is_stored(Binding)],
    ?assertEqual({Seed, lists:sort(Store)}, {Seed, lists:sort(Routing)}),
    check_suspects(Quiet),
    drain([#world.reminders], fun() -> remind(Quiet) end),
    #world{router = Last, callers = Unanswered, listings = Listings} = world(),
    ?assertEqual({Seed, lists:sort(Store), #{}}, {Seed, lists:sort(maps:keys(Last)), Unanswered}),
    Listings.

listings(Faults) ->
    lists:sum([run(Faults, Seed) || Seed <- lists:seq(1, 2000)]).

no_queue_is_ever_without_a_filter_and_the_router_ends_equal_to_the_store_test_() ->
    [{timeout, 60, ?_assert(listings([lost, late, doubled, reordered | Silent]) > 1000)} || Silent <- [[], [silent]]].

the_store_is_never_listed_while_all_notices_come_in_time_test_() ->
    [{timeout, 60, ?_assertEqual(0, listings([doubled, reordered | Silent]))} || Silent <- [[], [silent]]].

%% The actions that do something, for events on a store that stands still.
actions(Events, Stored, Next, Difference) ->
    View = #{has_binding => fun(Binding) -> lists:member(Binding, Stored) end,
             next_serial => Next, difference => fun() -> Difference end},
    Handle = fun({Event, Caller}, Protocol) -> rabbit_json_protocol:handle(Event, Caller, View, Protocol) end,
    {Actions, _} = lists:mapfoldl(Handle, rabbit_json_protocol:new(5), Events),
    [[Action || Action <- OfEvent, Action =/= {change, [], [], []}] || OfEvent <- Actions].

an_unbind_is_answered_only_after_the_bind_before_it_test() ->
    ?assertMatch([[{remind, _, _}],
                  [{change, [new], [], []}, {answer, binder}, {change, [], [old], []}, {answer, unbinder}]],
                 actions([{{unbound, 6, [old]}, unbinder}, {{bound, 5, [new]}, binder}], [new], fun() -> 7 end, none)).

one_listing_serves_all_who_asked_before_it_test() ->
    Events = [{unknown, first}, {unknown, second}, {{reminder, 1}, none}, {{reminder, 2}, none}],
    [_, _, Listed, []] = actions(Events, [], fun() -> 5 end, {[], [old]}),
    ?assertMatch([repaired, {change, [], [old], []} | _], Listed),
    ?assertEqual([first, second], lists:sort([Caller || {answer, Caller} <- Listed, Caller =/= none])).

a_listing_that_missed_both_forms_removes_neither_test() ->
    Serials = counters:new(1, []),
    Moving = fun() -> counters:add(Serials, 1, 1), 5 + counters:get(Serials, 1) end,
    ?assertMatch([_, [repaired, {remind, _, _}]],
                 actions([{unknown, caller}, {{reminder, 1}, none}], [new], Moving, {[], [old]})).

the_twins_of_an_unbound_binding_are_looked_at_before_the_answer_test() ->
    [_, Listed] = actions([{{unbound, 6, [new]}, caller}, {{reminder, 1}, none}], [], fun() -> 7 end, {[], [old]}),
    ?assertMatch([repaired, {change, [], [], [new]}, {answer, caller} | _], Listed).

a_listing_that_lacks_a_stored_binding_removes_nothing_test() ->
    [_, Listed] = actions([{unknown, caller}, {{reminder, 1}, none}], [kept], fun() -> 5 end, {[], [kept]}),
    ?assertEqual([{answer, none}, {answer, caller}], Listed).

an_exchange_whose_serials_began_anew_is_listed_test() ->
    [?assertMatch([[{remind, 0, _}]], actions([{Event, none}], [], fun() -> 2 end, none))
     || Event <- [moved, {created, 1}]].
