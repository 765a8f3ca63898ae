%% One exchange's native index, and the stored bindings that it holds. Only an owner uses this.
-module(rabbit_json_index).

-include("rabbit_json_exchange.hrl").

-export([build/2, discard/1, is_of/2, change/3, difference/2, count_resync/1, contents/1, max_body_size/0]).

-export_type([t/0]).

-record(held, {index :: #index{},
               arguments :: rabbit_framing:amqp_table(),
               ids = #{} :: #{binding() => rabbit_json_nif:id()}}).

-opaque t() :: #held{}.
-type binding() :: rabbit_types:binding().

%% Publishers wait from the start of the build to its end.
-spec build(rabbit_types:exchange(), fun(() -> [binding()])) -> t().
build(#exchange{name = Name, arguments = Arguments}, List) ->
    Metrics = case discard(Name) of
                  [#index{metrics = Earlier}] -> Earlier;
                  [] -> rabbit_json_metrics:new()
              end,
    Router = rabbit_json_nif:new(Arguments, max_body_size()),
    Index = #index{name = Name, router = Router, metrics = Metrics, owner = self()},
    Held = change(List(), [], #held{index = Index, arguments = Arguments}),
    ok = rabbit_json_table:publish(Index),
    Held.

-spec max_body_size() -> pos_integer().
max_body_size() ->
    {ok, OfBroker} = application:get_env(rabbit, max_message_size),
    application:get_env(?APP, max_body_size, OfBroker).

%% Removes whatever index the exchange has, even one that a dead owner left, and returns it.
-spec discard(rabbit_exchange:name()) -> [#index{}].
discard(Name) ->
    Indexes = rabbit_json_table:lookup(Name),
    ok = rabbit_json_table:withdraw(Name),
    lists:foreach(fun(#index{router = Router}) -> catch rabbit_json_nif:close(Router) end, Indexes),
    Indexes.

%% False for an exchange that was declared again with other arguments.
-spec is_of(rabbit_types:exchange(), t()) -> boolean().
is_of(#exchange{arguments = Arguments}, #held{arguments = Built}) ->
    Arguments =:= Built.

%% Makes sure of `Present' and of the absence of `Absent', in one step.
-spec change([binding()], [binding()], t()) -> t().
change(Present, Absent, #held{index = #index{name = Name, router = Router}, ids = Ids} = Held) ->
    Added = maps:from_list([{erlang:unique_integer([positive, monotonic]), Binding}
                            || Binding <- Present, not is_map_key(Binding, Ids)]),
    case {lists:keysort(1, maps:to_list(Added)), maps:values(maps:with(Absent, Ids))} of
        {[], []} ->
            Held;
        {Binds, Unbinds} ->
            Specs = [{Id, Kind, Destination, Arguments}
                     || {Id, #binding{destination = #resource{kind = Kind, name = Destination}, args = Arguments}} <- Binds],
            Remarks = rabbit_json_nif:update(Router, Specs, Unbinds),
            lists:foreach(fun({Id, Remark}) -> note(Id, Remark, maps:get(Id, Added)) end, Remarks),
            ok = rabbit_json_table:forget(Name, Unbinds),
            Held#held{ids = lists:foldl(fun({Id, Binding}, All) -> All#{Binding => Id} end, maps:without(Absent, Ids), Binds)}
    end.

-spec note(rabbit_json_nif:id(), rabbit_json_nif:remark(), binding()) -> ok.
note(_Id, {invalid, Refusal}, #binding{source = Name, destination = #resource{kind = Kind, name = Destination}}) ->
    ?LOG_WARNING("json ~ts: skipping a stored binding of ~s ~0tp: ~s", [rabbit_misc:rs(Name), Kind, Destination, Refusal]);
note(Id, Remark, Binding) ->
    rabbit_json_table:remark(Id, Remark, Binding).

%% The bindings of `Stored' that the index lacks, and those of the index that `Stored' lacks.
-spec difference([binding()], t()) -> {Missing :: [binding()], Stale :: [binding()]}.
difference(Stored, #held{ids = Ids}) ->
    case [Binding || Binding <- Stored, not is_map_key(Binding, Ids)] of
        Missing when length(Stored) - length(Missing) =:= map_size(Ids) -> {Missing, []};
        Missing -> {Missing, maps:keys(maps:without(Stored, Ids))}
    end.

-spec count_resync(t()) -> ok.
count_resync(#held{index = #index{metrics = Metrics}}) ->
    rabbit_json_metrics:add(Metrics, resyncs, 1).

-spec contents(t()) -> {#index{}, #{rabbit_json_nif:id() => binding()}}.
contents(#held{index = Index, ids = Ids}) ->
    {Index, maps:from_list([{Id, Binding} || {Binding, Id} <- maps:to_list(Ids)])}.
