%% One exchange's native router, and the stored bindings that it mirrors. Only an owner changes it.
-module(rabbit_json_mirror).

-include("rabbit_json_exchange.hrl").

-export([build/1, private/2, discard/1, drop/1, is_of/2, change/3, difference/2, count_resync/1, contents/1]).

-export_type([t/0]).

%% Bindings in one update of the router.
-define(STEP, 64).

-record(mirror, {handle :: #handle{},
                 arguments :: rabbit_framing:amqp_table(),
                 %% {Binding, Id}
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
    Mirror = #mirror{handle = Handle, arguments = Arguments, ids = ets:new(?MODULE, [])},
    ok = change(rabbit_json_store:bindings(Name), [], Mirror),
    ok = rabbit_json_handles:publish(Handle),
    Mirror.

%% A router of these bindings for the caller alone, which nothing keeps current.
-spec private(rabbit_types:exchange(), [binding()]) -> #handle{}.
private(X, Bindings) ->
    Handle = empty(X),
    _ = update(Handle, with_ids(Bindings), []),
    Handle.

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
    lists:foreach(fun(Handle) -> catch rabbit_json_job:close(Handle) end, Handles),
    Handles.

%% Frees what the owner itself holds of a mirror.
-spec drop(t() | undefined) -> ok.
drop(undefined) ->
    ok;
drop(#mirror{ids = Ids}) ->
    true = ets:delete(Ids),
    ok.

%% False for an exchange that was declared again with other arguments.
-spec is_of(rabbit_types:exchange(), t()) -> boolean().
is_of(#exchange{arguments = Arguments}, #mirror{arguments = Built}) ->
    Arguments =:= Built.

%% Makes sure of `Present' and of the absence of `Absent'.
-spec change([binding()], [binding()], t()) -> ok.
change(Present, Absent, #mirror{handle = #handle{name = Name} = Handle, ids = Ids}) ->
    Binds = [{Binding, Id} || {Binding, Id} <- with_ids(Present), ets:insert_new(Ids, {Binding, Id})],
    case {Binds, [Id || Binding <- Absent, {_, Id} <- ets:take(Ids, Binding)]} of
        {[], []} ->
            ok;
        {_, Unbinds} ->
            Roles = maps:from_list(update(Handle, Binds, Unbinds)),
            _ = [take_role(Id, Role, Binding) || {Binding, Id} <- Binds, #{Id := Role} <- [Roles]],
            lists:foreach(fun(Id) ->
                                  ok = rabbit_json_faults:remove(Name, Id),
                                  ok = rabbit_json_custom:remove(Name, Id)
                          end, Unbinds)
    end.

-spec with_ids([binding()]) -> [{binding(), rabbit_json_nif:id()}].
with_ids(Bindings) ->
    [{Binding, erlang:unique_integer([positive, monotonic])} || Binding <- Bindings].

%% In small steps, each of which is copied and holds up other exchanges' jobs. All binds come before
%% any unbind, so a filter that changes is never without a form.
-spec update(#handle{}, [{binding(), rabbit_json_nif:id()}], [rabbit_json_nif:id()]) ->
          [{rabbit_json_nif:id(), rabbit_json_nif:role()}].
update(Handle, Binds, Unbinds) ->
    case {split(Binds), split(Unbinds)} of
        {{_, []}, {_, []}} -> step(Handle, Binds, Unbinds);
        {{Some, []}, {First, Rest}} -> step(Handle, Some, First) ++ update(Handle, [], Rest);
        {{First, Rest}, _} -> step(Handle, First, []) ++ update(Handle, Rest, Unbinds)
    end.

-spec split([T]) -> {[T], [T]}.
split(List) ->
    lists:split(length(lists:sublist(List, ?STEP)), List).

-spec step(#handle{}, [{binding(), rabbit_json_nif:id()}], [rabbit_json_nif:id()]) ->
          [{rabbit_json_nif:id(), rabbit_json_nif:role()}].
step(Handle, Binds, Unbinds) ->
    Specs = [{Id, Kind, Destination, Arguments}
             || {#binding{destination = #resource{kind = Kind, name = Destination}, args = Arguments}, Id} <- Binds],
    rabbit_json_job:update(Handle, Specs, Unbinds).

-spec take_role(rabbit_json_nif:id(), rabbit_json_nif:role(), binding()) -> ok.
take_role(_Id, {invalid, Refusal}, #binding{source = Name, destination = Destination}) ->
    ?LOG_WARNING("json ~ts: skipping a stored binding of ~ts: ~s",
                 [rabbit_json_text:name(Name), rabbit_json_text:name(Destination), Refusal]);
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

-spec count_resync(t()) -> ok.
count_resync(#mirror{handle = #handle{metrics = Metrics}}) ->
    rabbit_json_metrics:add(Metrics, resyncs, 1).

%% Any process may call this, so that a listing does not hold up the owner.
-spec contents(t()) -> {#handle{}, #{rabbit_json_nif:id() => binding()}}.
contents(#mirror{handle = Handle, ids = Ids}) ->
    {Handle, maps:from_list([{Id, Binding} || {Binding, Id} <- ets:tab2list(Ids)])}.
