%% One exchange's native router, and the stored bindings that it mirrors. Only an owner changes it.
-module(rabbit_json_mirror).

-include("rabbit_json_exchange.hrl").

-export([build/1, private/2, discard/1, is_of/2, change/4, difference/2, count_resync/1, contents/1]).
-export([holds/2]).

-export_type([t/0]).

%% Bindings in one update of the router.
-define(STEP, 64).

-record(mirror, {handle :: #handle{},
                 arguments :: rabbit_framing:amqp_table(),
                 %% {Binding, Id}, in order, so that twins are neighbours.
                 ids :: ets:tid()}).

-opaque t() :: #mirror{}.
-type binding() :: rabbit_types:binding().

%% Publishers wait from the start of the build to its end.
-spec build(rabbit_types:exchange()) -> t().
build(#exchange{name = Name, arguments = Arguments} = X) ->
    Handle = case discard(Name) of
                [#handle{metrics = Earlier}] -> (empty(X))#handle{metrics = Earlier};
                [] -> empty(X)
            end,
    ok = rabbit_json_metrics:set_checksum(Handle#handle.metrics, checksum([])),
    Mirror = #mirror{handle = Handle, arguments = Arguments, ids = ets:new(?MODULE, [ordered_set])},
    ok = change(rabbit_json_store:bindings(Name), [], [], Mirror),
    ok = rabbit_json_handles:publish(Handle),
    Mirror.

%% A router of these bindings for the caller alone, which nothing keeps current.
-spec private(rabbit_types:exchange(), [binding()]) -> {#handle{}, [rabbit_json_nif:id()]}.
private(X, Bindings) ->
    {Handle, Binds} = {empty(X), with_ids(Bindings)},
    _ = update(Handle, Binds, [], []),
    {Handle, [Id || {_, Id} <- Binds]}.

-spec empty(rabbit_types:exchange()) -> #handle{}.
empty(#exchange{name = Name, arguments = Arguments}) ->
    Audiences = rabbit_json_job:check_exchange(Name, Arguments) =:= {ok, true},
    Router = rabbit_json_nif:new(Audiences, rabbit_json_limits:body_size()),
    #handle{name = Name, router = Router, metrics = rabbit_json_metrics:new(), owner = self()}.

%% Removes whatever router the exchange has, even one that a dead owner left, and returns it.
-spec discard(rabbit_exchange:name()) -> [#handle{}].
discard(Name) ->
    Handles = rabbit_json_handles:lookup(Name),
    ok = rabbit_json_handles:withdraw(Name),
    ok = rabbit_json_faults:remove_all(Name),
    ok = rabbit_json_custom:remove_all(Name),
    ok = rabbit_json_suspects:remove_all(Name),
    lists:foreach(fun rabbit_json_job:close/1, Handles),
    Handles.

%% False for an exchange that is gone, or was declared again with other arguments.
-spec is_of({ok, rabbit_types:exchange()} | not_found, t()) -> boolean().
is_of({ok, #exchange{arguments = Arguments}}, #mirror{arguments = Built}) -> Arguments =:= Built;
is_of(not_found, _Mirror) -> false.

%% Makes sure of `Present' and of the absence of `Absent'. The twins of these and of `HeardOf' may
%% become suspects, or cease to be.
-spec change([binding()], [binding()], [binding()], t()) -> ok.
change([], [], [], _Mirror) ->
    ok;
change(Present, Absent, HeardOf, #mirror{handle = #handle{name = Name, metrics = Metrics} = Handle, ids = Ids}) ->
    Places = lists:usort([place(Binding) || Binding <- Present ++ Absent ++ HeardOf]),
    Alone = fun() -> [Row || Place <- Places, [Row] <- [first_two(Place, Ids)]] end,
    WereAlone = Alone(),
    Binds = [{Binding, Id} || {Binding, Id} <- with_ids(Present), ets:insert_new(Ids, {Binding, Id})],
    {Removed, Unbinds} = lists:unzip([Row || Binding <- Absent, Row <- ets:take(Ids, Binding)]),
    Checksum = rabbit_json_metrics:checksum(Metrics) + checksum([Binding || {Binding, _} <- Binds]) - checksum(Removed),
    ok = rabbit_json_metrics:set_checksum(Metrics, Checksum),
    Marks = [{Id, Binding, IsSuspect}
             || {Binding, Id} <- lists:usort(Binds ++ WereAlone ++ Alone()), ets:member(Ids, Binding),
                IsSuspect <- [is_suspect(Binding, Ids)], IsSuspect =/= rabbit_json_suspects:has(Name, Id)],
    _ = [rabbit_json_suspects:add(Id, Binding) || {Id, Binding, true} <- Marks],
    Roles = maps:from_list(update(Handle, Binds, Unbinds, [{Id, IsSuspect} || {Id, _, IsSuspect} <- Marks])),
    _ = [take_role(Id, Role, Binding) || {Binding, Id} <- Binds, #{Id := Role} <- [Roles]],
    _ = [rabbit_json_suspects:remove(Name, Id) || {Id, _, false} <- Marks],
    lists:foreach(fun(Id) ->
                          ok = rabbit_json_faults:remove(Name, Id),
                          ok = rabbit_json_custom:remove(Name, Id),
                          ok = rabbit_json_suspects:remove(Name, Id)
                  end, Unbinds).

-spec is_suspect(binding(), ets:tid()) -> boolean().
is_suspect(#binding{destination = #resource{kind = Kind}} = Binding, Ids) ->
    rabbit_json_protocol:is_suspect(Kind, length(first_two(place(Binding), Ids)) > 1,
                                    fun() -> rabbit_json_store:has_binding(Binding) end).

%% What a binding shares with its twins. It sorts just before them all.
-spec place(binding()) -> tuple().
place(Binding) ->
    setelement(#binding.args, Binding, any).

-spec first_two(tuple(), ets:tid()) -> [{binding(), rabbit_json_nif:id()}].
first_two(Place, Ids) ->
    Next = fun(Key) -> [Row || Found <- [ets:next(Ids, Key)], is_tuple(Found), place(Found) =:= Place,
                               Row <- ets:lookup(Ids, Found)]
           end,
    case Next(Place) of
        [{First, _} = Row] -> [Row | Next(First)];
        [] -> []
    end.

-spec with_ids([binding()]) -> [{binding(), rabbit_json_nif:id()}].
with_ids(Bindings) ->
    [{Binding, erlang:unique_integer([positive, monotonic])} || Binding <- Bindings].

%% In small steps, each of which is copied and holds up other exchanges' jobs. All binds come before
%% any unbind, so a filter that changes is never without a form.
-spec update(#handle{}, [{binding(), rabbit_json_nif:id()}], [rabbit_json_nif:id()], [rabbit_json_job:mark()]) ->
          [{rabbit_json_nif:id(), rabbit_json_nif:role()}].
update(_Handle, [], [], []) ->
    [];
update(Handle, Binds, Unbinds, Marks) ->
    case {split(Binds), split(Unbinds)} of
        {{_, []}, {First, Rest}} -> step(Handle, Binds, First, Marks) ++ update(Handle, [], Rest, []);
        {{First, Rest}, _} -> step(Handle, First, [], []) ++ update(Handle, Rest, Unbinds, Marks)
    end.

-spec split([T]) -> {[T], [T]}.
split(List) ->
    lists:split(length(lists:sublist(List, ?STEP)), List).

-spec step(#handle{}, [{binding(), rabbit_json_nif:id()}], [rabbit_json_nif:id()], [rabbit_json_job:mark()]) ->
          [{rabbit_json_nif:id(), rabbit_json_nif:role()}].
step(Handle, Binds, Unbinds, Marks) ->
    Specs = [{Id, Kind, Destination, Arguments}
             || {#binding{destination = #resource{kind = Kind, name = Destination}, args = Arguments}, Id} <- Binds],
    rabbit_json_job:update(Handle, Specs, Unbinds, Marks).

-spec take_role(rabbit_json_nif:id(), rabbit_json_nif:role(), binding()) -> ok.
take_role(_Id, {invalid, Refusal}, #binding{source = Name, destination = Destination}) ->
    %% Not from the owner: the log may be routed by the very router that it is building.
    _ = spawn(fun() ->
                      logger:warning("json ~ts: skipping a stored binding of ~ts: ~s",
                                     [rabbit_json_text:name(Name), rabbit_json_text:name(Destination), Refusal])
              end),
    ok;
take_role(Id, catch_all, Binding) ->
    rabbit_json_faults:add(Id, Binding);
take_role(Id, {custom, Filter}, Binding) ->
    rabbit_json_custom:add(Id, Filter, Binding).

%% The bindings of `Stored' that the mirror lacks, and those of the mirror that `Stored' lacks.
-spec difference([binding()], t()) -> {Missing :: [binding()], Stale :: [binding()]}.
difference(Stored, #mirror{ids = Ids}) ->
    Missing = [Binding || Binding <- Stored, not ets:member(Ids, Binding)],
    case length(Stored) - length(Missing) =:= ets:info(Ids, size) of
        true -> {Missing, []};
        false -> {Missing, maps:keys(maps:without(Stored, maps:from_list(ets:tab2list(Ids))))}
    end.

%% Whether the router has just these bindings, but for a chance of one in four billion.
-spec holds([binding()], #handle{}) -> boolean().
holds(Bindings, #handle{metrics = Metrics}) ->
    checksum(Bindings) =:= rabbit_json_metrics:checksum(Metrics).

-spec checksum([binding()]) -> non_neg_integer().
checksum(Bindings) ->
    lists:sum([erlang:phash2(Binding, 1 bsl 32) || Binding <- Bindings]).

-spec count_resync(t()) -> ok.
count_resync(#mirror{handle = #handle{metrics = Metrics}}) ->
    rabbit_json_metrics:add(Metrics, resyncs, 1).

%% Any process may call this, so that a listing does not hold up the owner.
-spec contents(t()) -> {#handle{}, #{rabbit_json_nif:id() => binding()}}.
contents(#mirror{handle = Handle, ids = Ids}) ->
    {Handle, maps:from_list([{Id, Binding} || {Binding, Id} <- ets:tab2list(Ids)])}.
