%% What an owner does to keep a router equal to the store. It only decides: it reads through a view,
%% and returns actions.
%%
%% A stored binding is added as soon as it is seen. All else is a wait, until the router has taken in
%% each change before some serial. If those notices do not come in time, the store is listed, which
%% ends all waits.
%%
%% A removal waits because clients change a filter by binding the new one and then unbinding the old.
%% Were the first notice lost and the second obeyed, the queue would have no filter at all.
-module(rabbit_json_protocol).

-export([new/1, handle/4, is_suspect/3]).

-export_type([t/0, event/0, view/0, action/0]).

%% How long a wait lasts before the store is listed: with a client behind it, and without.
-define(HURRY_MS, 100).
-define(LEISURE_MS, 500).

-type binding() :: rabbit_types:binding().
-type serial() :: pos_integer().
-type caller() :: term().
-type ticket() :: pos_integer().

-type event() :: {bound | unbound, serial(), [binding()]}
               | {created, serial()}
               %% These may have gone without a notice.
               | {missed, [binding()]}
               %% The exchange's serial has moved.
               | moved
               %% A change that no notice describes.
               | unknown
               | {reminder, ticket()}.
-type view() :: #{has_binding := fun((binding()) -> boolean()),
                  next_serial := fun(() -> serial()),
                  difference := fun(() -> {Missing :: [binding()], Stale :: [binding()]})}.
%% `change' also names other bindings that were heard of, as their twins may have become suspects.
-type action() :: {change, Add :: [binding()], Remove :: [binding()], HeardOf :: [binding()]}
                | {answer, caller()}
                | {remind, Milliseconds :: non_neg_integer(), ticket()}
                | repaired.

-record(wait, {ticket :: ticket(),
               %% It ends when all serials below this one are seen. An atom is above any number.
               until :: serial() | listed,
               %% What to remove then. `unknown' is whatever a listing finds.
               gone :: #{binding() => []} | unknown,
               caller :: caller()}).

-record(protocol, {serials :: rabbit_json_serials:t(), waits = [] :: [#wait{}], tickets = 0 :: non_neg_integer()}).

-opaque t() :: #protocol{}.
-type step() :: {[action()], t()}.

%% For a router that was built from a listing, before which the exchange's next serial was `Next'.
-spec new(serial()) -> t().
new(Next) ->
    #protocol{serials = rabbit_json_serials:new(Next)}.

%% Each caller but `none' is answered once, when publishers see what its event told of.
-spec handle(event(), caller(), view(), t()) -> step().
handle({bound, Serial, Bindings}, Caller, View, Protocol) ->
    case look(Bindings, View) of
        {Present, []} ->
            settle([{change, Present, [], []}, {answer, Caller}], see(Serial, keep(Present, Protocol)));
        %% It was replaced in turn, so a removal that counted on it has to wait for its successor.
        {Present, Absent} ->
            Postponed = postpone(next_serial(View), keep(Present, Protocol)),
            settle([{change, Present, [], Absent}, {answer, Caller}], see(Serial, Postponed))
    end;
handle({unbound, Serial, Bindings}, Caller, View, Protocol) ->
    handle({missed, Bindings}, Caller, View, see(Serial, Protocol));
handle({missed, Bindings}, Caller, View, Protocol) ->
    {_Present, Absent} = look(Bindings, View),
    wait(next_serial(View), set(Absent), Caller, ?HURRY_MS, Protocol);
%% Khepri announces each exchange again when a node boots. One that is really new starts its serials anew.
handle({created, Serial}, Caller, View, #protocol{serials = Serials} = Protocol) ->
    case rabbit_json_serials:next(Serials) of
        Serial -> settle([{answer, Caller}], see(Serial, Protocol));
        _ -> handle(unknown, Caller, View, Protocol)
    end;
handle(moved, Caller, View, #protocol{serials = Serials} = Protocol) ->
    Next = next_serial(View),
    case Next < rabbit_json_serials:next(Serials) of
        true -> handle(unknown, Caller, View, Protocol);
        false -> wait(Next, #{}, Caller, ?LEISURE_MS, Protocol)
    end;
%% Even this goes by a reminder, so that one listing serves all who have asked by then.
handle(unknown, Caller, _View, Protocol) ->
    wait(listed, unknown, Caller, 0, Protocol);
handle({reminder, Ticket}, _Caller, View, #protocol{waits = Waits} = Protocol) ->
    case lists:keymember(Ticket, #wait.ticket, Waits) of
        true -> list(View, Protocol);
        false -> {[], Protocol}
    end.

%% Whether a binding may leave the store without a notice, or already has. From 4.3 the broker says
%% nothing of an unbind that leaves a twin, which has the same destination and key. Nor does it
%% when a destination exchange is deleted.
-spec is_suspect(queue | exchange, HasTwin :: boolean(), IsStored :: fun(() -> boolean())) -> boolean().
is_suspect(DestinationKind, HasTwin, IsStored) ->
    DestinationKind =:= exchange orelse HasTwin orelse not IsStored().

-spec list(view(), t()) -> step().
list(#{difference := Difference} = View, #protocol{waits = Waits} = Protocol) ->
    %% Read first, so that whatever the listing misses has a later serial.
    Before = next_serial(View),
    {Missing, Unlisted} = Difference(),
    %% A listing comes from a table that may be being refilled.
    {_Present, Stale} = look(Unlisted, View),
    {Vague, Ended} = lists:partition(fun(#wait{gone = Gone}) -> Gone =:= unknown end, Waits),
    Known = gone(Ended),
    {Due, Found} = lists:partition(fun(Binding) -> is_map_key(Binding, Known) end, Stale),
    Actions = [repaired || Missing ++ Found =/= []] ++ [{change, Missing, Due, maps:keys(Known)} | answers(Ended)],
    %% A listing is not atomic, and can miss both forms of a filter that changes during it.
    After = next_serial(View),
    Listed = Protocol#protocol{serials = rabbit_json_serials:new(Before),
                               waits = [Wait#wait{until = After, gone = #{}} || Wait <- Vague]},
    {More, Waiting} = wait(After, set(Found), none, ?HURRY_MS, Listed),
    {Actions ++ More, Waiting}.

-spec wait(serial() | listed, #{binding() => []} | unknown, caller(), non_neg_integer(), t()) -> step().
wait(Until, Gone, Caller, Patience, #protocol{serials = Serials, waits = Waits, tickets = Tickets} = Protocol) ->
    Wait = #wait{ticket = Tickets + 1, until = Until, gone = Gone, caller = Caller},
    settle([{remind, Patience, Wait#wait.ticket} || Until > rabbit_json_serials:next(Serials)],
           Protocol#protocol{waits = [Wait | Waits], tickets = Wait#wait.ticket}).

%% Ends the waits that can, after `Actions'.
-spec settle([action()], t()) -> step().
settle(Actions, #protocol{serials = Serials, waits = Waits} = Protocol) ->
    {Ended, Left} = lists:partition(fun(#wait{until = Until}) -> Until =< rabbit_json_serials:next(Serials) end, Waits),
    {Actions ++ [{change, [], maps:keys(gone(Ended)), []} | answers(Ended)], Protocol#protocol{waits = Left}}.

-spec gone([#wait{}]) -> #{binding() => []}.
gone(Waits) ->
    lists:foldl(fun(#wait{gone = Gone}, All) -> maps:merge(All, Gone) end, #{}, Waits).

-spec answers([#wait{}]) -> [action()].
answers(Waits) ->
    [{answer, Caller} || #wait{caller = Caller} <- Waits].

%% These are stored again, so no wait may remove them.
-spec keep([binding()], t()) -> t().
keep(Bindings, #protocol{waits = Waits} = Protocol) ->
    Without = fun(#wait{gone = unknown} = Wait) -> Wait;
                 (#wait{gone = Gone} = Wait) -> Wait#wait{gone = maps:without(Bindings, Gone)}
              end,
    Protocol#protocol{waits = lists:map(Without, Waits)}.

-spec postpone(serial(), t()) -> t().
postpone(Serial, #protocol{waits = Waits} = Protocol) ->
    Protocol#protocol{waits = [Wait#wait{until = max(Until, Serial)} || #wait{until = Until} = Wait <- Waits]}.

-spec see(serial(), t()) -> t().
see(Serial, #protocol{serials = Serials} = Protocol) ->
    Protocol#protocol{serials = rabbit_json_serials:see(Serial, Serials)}.

-spec look([binding()], view()) -> {Present :: [binding()], Absent :: [binding()]}.
look(Bindings, #{has_binding := HasBinding}) ->
    lists:partition(HasBinding, Bindings).

-spec next_serial(view()) -> serial().
next_serial(#{next_serial := NextSerial}) ->
    NextSerial().

-spec set([binding()]) -> #{binding() => []}.
set(Bindings) ->
    maps:from_keys(Bindings, []).
