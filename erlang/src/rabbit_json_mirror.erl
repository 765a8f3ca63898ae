%% One exchange's native index, and the stored bindings that it holds. Only an owner changes it.
-module(rabbit_json_mirror).

-include("rabbit_json_exchange.hrl").

-export([build/1, private/2, discard/1, drop/1, is_of/2, change/3, difference/2, count_resync/1, contents/1]).

-export_type([t/0]).

-record(held, {index :: #index{},
               arguments :: rabbit_framing:amqp_table(),
               %% {Binding, Id}
               ids :: ets:tid()}).

-opaque t() :: #held{}.
-type binding() :: rabbit_types:binding().

%% Publishers wait from the start of the build to its end.
-spec build(rabbit_types:exchange()) -> t().
build(#exchange{name = Name, arguments = Arguments} = X) ->
    Index = case discard(Name) of
                [#index{metrics = Earlier}] -> (empty(X))#index{metrics = Earlier};
                [] -> empty(X)
            end,
    Held = #held{index = Index, arguments = Arguments, ids = ets:new(?MODULE, [])},
    ok = change(rabbit_json_store:bindings(Name), [], Held),
    ok = rabbit_json_handles:publish(Index),
    Held.

%% An index of these bindings for the caller alone, which nothing keeps current.
-spec private(rabbit_types:exchange(), [binding()]) -> #index{}.
private(X, Bindings) ->
    #index{router = Router} = Index = empty(X),
    _ = update(Router, with_ids(Bindings), []),
    Index.

-spec empty(rabbit_types:exchange()) -> #index{}.
empty(#exchange{name = Name, arguments = Arguments}) ->
    Router = rabbit_json_nif:new(Arguments, max_body_size()),
    #index{name = Name, router = Router, metrics = rabbit_json_metrics:new(), owner = self()}.

-spec max_body_size() -> pos_integer().
max_body_size() ->
    {ok, OfBroker} = application:get_env(rabbit, max_message_size),
    application:get_env(?APP, max_body_size, OfBroker).

%% Removes whatever index the exchange has, even one that a dead owner left, and returns it.
-spec discard(rabbit_exchange:name()) -> [#index{}].
discard(Name) ->
    Indexes = rabbit_json_handles:lookup(Name),
    ok = rabbit_json_handles:withdraw(Name),
    lists:foreach(fun(#index{router = Router}) -> catch rabbit_json_nif:close(Router) end, Indexes),
    Indexes.

%% Frees what the owner itself holds of an index.
-spec drop(t() | undefined) -> ok.
drop(undefined) ->
    ok;
drop(#held{ids = Ids}) ->
    true = ets:delete(Ids),
    ok.

%% False for an exchange that was declared again with other arguments.
-spec is_of(rabbit_types:exchange(), t()) -> boolean().
is_of(#exchange{arguments = Arguments}, #held{arguments = Built}) ->
    Arguments =:= Built.

%% Makes sure of `Present' and of the absence of `Absent', in one step.
-spec change([binding()], [binding()], t()) -> ok.
change(Present, Absent, #held{index = #index{name = Name, router = Router}, ids = Ids}) ->
    Binds = [{Binding, Id} || {Binding, Id} <- with_ids(Present), ets:insert_new(Ids, {Binding, Id})],
    case {Binds, [Id || Binding <- Absent, {_, Id} <- ets:take(Ids, Binding)]} of
        {[], []} ->
            ok;
        {_, Unbinds} ->
            Remarks = maps:from_list(update(Router, Binds, Unbinds)),
            _ = [note(Id, Remark, Binding) || {Binding, Id} <- Binds, #{Id := Remark} <- [Remarks]],
            rabbit_json_handles:forget(Name, Unbinds)
    end.

-spec with_ids([binding()]) -> [{binding(), rabbit_json_nif:id()}].
with_ids(Bindings) ->
    [{Binding, erlang:unique_integer([positive, monotonic])} || Binding <- Bindings].

-spec update(rabbit_json_nif:router(), [{binding(), rabbit_json_nif:id()}], [rabbit_json_nif:id()]) ->
          [{rabbit_json_nif:id(), rabbit_json_nif:remark()}].
update(Router, Binds, Unbinds) ->
    Specs = [{Id, Kind, Destination, Arguments}
             || {#binding{destination = #resource{kind = Kind, name = Destination}, args = Arguments}, Id} <- Binds],
    rabbit_json_nif:update(Router, Specs, Unbinds).

-spec note(rabbit_json_nif:id(), rabbit_json_nif:remark(), binding()) -> ok.
note(_Id, {invalid, Refusal}, #binding{source = Name, destination = Destination}) ->
    ?LOG_WARNING("json ~ts: skipping a stored binding of ~ts: ~s",
                 [rabbit_json_text:name(Name), rabbit_json_text:name(Destination), Refusal]);
note(Id, Remark, Binding) ->
    rabbit_json_handles:remark(Id, Remark, Binding).

%% The bindings of `Stored' that the index lacks, and those of the index that `Stored' lacks.
-spec difference([binding()], t()) -> {Missing :: [binding()], Stale :: [binding()]}.
difference(Stored, #held{ids = Ids}) ->
    Missing = [Binding || Binding <- Stored, not ets:member(Ids, Binding)],
    case length(Stored) - length(Missing) =:= ets:info(Ids, size) of
        true -> {Missing, []};
        false -> {Missing, maps:keys(maps:without(Stored, maps:from_list(ets:tab2list(Ids))))}
    end.

-spec count_resync(t()) -> ok.
count_resync(#held{index = #index{metrics = Metrics}}) ->
    rabbit_json_metrics:add(Metrics, resyncs, 1).

%% Any process may call this, so that a listing does not hold up the owner.
-spec contents(t()) -> {#index{}, #{rabbit_json_nif:id() => binding()}}.
contents(#held{index = Index, ids = Ids}) ->
    {Index, maps:from_list([{Id, Binding} || {Binding, Id} <- ets:tab2list(Ids)])}.
