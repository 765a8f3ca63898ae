%% The calls of the HTTP API, from decoded JSON to JSON terms. Each throws `{Status, Sentence}' to refuse.
-module(rabbit_json_api).

-include("rabbit_json_exchange.hrl").

-export([bindings/3, languages/3, definition/3, explain/3, trace/3, changes/3]).

-export_type([call/0]).

-import(rabbit_json_text, [format/2, name/1]).

%% These stay under the time after which the web server closes a silent connection.
-define(LISTING_MS, 40_000).
-define(LONGEST_TRACE_S, 45).
-define(MOST_CHANGES, 100).

-type name() :: rabbit_exchange:name().
-type user() :: rabbit_types:user().
%% The body of a POST, or the query of a GET.
-type call() :: #{binary() => term()}.

-spec bindings(name(), call(), user()) -> map() | [map()].
bindings(#resource{virtual_host = VHost, name = Exchange} = Name, Call, _User) ->
    _ = exchange(Name),
    Number = fun(Text) -> try binary_to_integer(string:slice(Text, 0, 12)) catch error:_ -> 0 end end,
    Readers = [{search, <<"search">>, fun(Text) -> Text end}, {sort, <<"sort">>, fun(Text) -> Text end},
               {reverse, <<"sort_reverse">>, fun(Text) -> Text =:= <<"true">> end},
               {page, <<"page">>, Number}, {page_size, <<"page_size">>, Number}],
    Query = maps:from_list([{Key, Read(Text)} || {Key, Member, Read} <- Readers, #{Member := <<Text/binary>>} <- [Call]]),
    case rabbit_json_listing:list(VHost, Exchange, Query, ?LISTING_MS) of
        {ok, Page} when is_map_key(page, Query) -> Page;
        {ok, #{items := Rows}} -> Rows;
        {invalid, Reason} -> throw({400, Reason});
        {error, Reason} -> throw({503, Reason})
    end.

%% For the page's list of them.
-spec languages(name(), call(), user()) -> [binary()].
languages(Name, _Call, _User) ->
    _ = exchange(Name),
    rabbit_json_nif:languages().

%% What an export has of the exchange. That leaves out exclusive queues.
-spec definition(name(), call(), user()) -> map().
definition(Name, _Call, _User) ->
    #exchange{arguments = Arguments} = exchange(Name),
    #{arguments => rabbit_misc:amqp_table(Arguments),
      bindings => [(rabbit_json_fields:describe(Binding))#{source => Name#resource.name, arguments := rabbit_misc:amqp_table(All)}
                   || #binding{destination = Destination, args = All} = Binding <- rabbit_json_store:bindings(Name),
                      not rabbit_json_access:is_exclusive(Destination)]}.

-spec explain(name(), call(), user()) -> map().
explain(Name, Call, _User) ->
    X = exchange(Name),
    Payload = required(<<"payload">>, fun is_binary/1, Call),
    Body = case field(<<"payload_encoding">>, <<"string">>, fun is_binary/1, Call) of
               <<"string">> -> Payload;
               <<"base64">> -> try base64:decode(Payload) catch _:_ -> throw({400, <<"payload is not base64">>}) end;
               _ -> throw({400, <<"payload_encoding must be string or base64">>})
           end,
    Message = unwrap(rabbit_json_message:from_parts(Body, object(<<"properties">>, Call), object(<<"headers">>, Call),
                                                    field(<<"routing_key">>, <<>>, fun is_binary/1, Call))),
    Destination = field(<<"destination">>, all, fun is_binary/1, Call),
    {Explanation, _Text} = unwrap(rabbit_json_explain:explain(Name, Message, Destination)),
    case field(<<"draft">>, none, fun is_map/1, Call) of
        none ->
            Explanation;
        Arguments ->
            Draft = #binding{source = Name, key = <<>>, args = rabbit_json_fields:to_table(Arguments),
                             destination = rabbit_misc:r(Name, queue, if Destination =:= all -> <<>>; true -> Destination end)},
            Replaced = field(<<"replaces">>, none, fun is_binary/1, Call),
            Explanation#{<<"draft">> => rabbit_json_explain:draft(X, Message, Draft, Replaced)}
    end.

-spec trace(name(), call(), user()) -> map().
trace(Name, Call, User) ->
    Options = maps:from_list([{Key, Text} || Key <- [destination, 'when'],
                                             <<Text/binary>> <- [field(atom_to_binary(Key), none, fun is_binary/1, Call)]]),
    ok = refuse(403, rabbit_json_access:to_trace(User, exchange(Name), maps:get(destination, Options, all))),
    Seconds = required(<<"seconds">>, fun is_integer/1, Call),
    ok = refuse(400, [format("seconds must be from 1 to ~b", [?LONGEST_TRACE_S]) || Seconds < 1 orelse Seconds > ?LONGEST_TRACE_S]),
    element(1, unwrap(rabbit_json_trace:trace(Name, Options#{seconds => Seconds, user => User#user.username}, self()))).

%% Checks all before it changes any. A dry run can ask about an exchange and destinations that are yet to be declared.
-spec changes(name(), call(), user()) -> map().
changes(Name, Call, User) ->
    [Binds, Ids] = [field(Member, [], fun(List) -> length(List) =< ?MOST_CHANGES andalso lists:all(Fits, List) end, Call)
                    || {Member, Fits} <- [{<<"bind">>, fun is_map/1}, {<<"unbind">>, fun is_binary/1}]],
    IsDry = field(<<"dry_run">>, false, fun is_boolean/1, Call),
    {X, NewExchange} = case IsDry andalso is_map_key(<<"declare">>, Call) andalso not rabbit_json_store:exists(Name) of
                           true -> {#exchange{name = Name, arguments = table(<<"declare">>, Call)}, [Name]};
                           false -> {exchange(Name), []}
                       end,
    ok = refuse(403, rabbit_json_access:refusals(User, read, Name)),
    Replaced = [Id || #{<<"replaces">> := Id} <- Binds],
    Stored = maps:from_list([{rabbit_json_fields:id(Binding), Binding}
                             || Ids ++ Replaced =/= [], Binding <- rabbit_json_store:bindings(Name)]),
    New = [binding(Name, Bind, Stored) || Bind <- Binds],
    Old = [Binding || Id <- lists:uniq(Ids ++ Replaced), {ok, Binding} <- [maps:find(Id, Stored)]],
    Destinations = lists:usort([Destination || #binding{destination = Destination} <- New ++ Old]),
    Missing = [Destination || Destination <- Destinations, not rabbit_json_store:exists(Destination)],
    Declarable = [destination(Name, Bind) || IsDry, #{<<"declare">> := true} = Bind <- Binds],
    {ToDeclare, Absent} = lists:partition(fun(Destination) -> lists:member(Destination, Declarable) end, Missing),
    ok = refuse(403, [Refusal || {Permission, Resources} <- [{write, Destinations}, {configure, NewExchange ++ ToDeclare}],
                                 Resource <- Resources, Refusal <- rabbit_json_access:refusals(User, Permission, Resource)]),
    ok = refuse(400, [format("there is no ~ts", [name(Destination)]) || Destination <- Absent]
                ++ [format("~ts is exclusive to a connection", [name(Destination)])
                    || Destination <- Destinations, rabbit_json_access:is_exclusive(Destination)]
                ++ [format("~ts: ~s", [name(Destination), Brief])
                    || #binding{destination = Destination} = Binding <- New,
                       {error, Brief, _} <- [rabbit_json_arguments:check_binding(X, Binding)]]),
    case IsDry orelse rabbit_json_changes:make(New, Old, User#user.username) of
        true -> #{missing => [#{destination_type => Kind, destination => Missed} || #resource{kind = Kind, name = Missed} <- ToDeclare]};
        {ok, Unbound} -> #{bound => lists:map(fun rabbit_json_fields:id/1, New), unbound => lists:map(fun rabbit_json_fields:id/1, Unbound)};
        {error, Reason} -> throw({503, Reason})
    end.

%% One that replaces another keeps its guard, and those of its arguments that are not ours. They are sorted as
%% the broker stores them.
-spec binding(name(), call(), #{binary() => rabbit_types:binding()}) -> rabbit_types:binding().
binding(Name, Bind, Stored) ->
    Given = table(<<"arguments">>, Bind),
    ok = refuse(400, [<<"arguments cannot hold a null, an integer beyond 64 bits or a name of over 255 bytes; "
                        "send a filter as JSON text">> || not is_storable({table, Given})]),
    Kept = case field(<<"replaces">>, none, fun is_binary/1, Bind) of
               none -> [];
               Id when is_map_key(Id, Stored) -> (maps:get(Id, Stored))#binding.args;
               _ -> throw({409, <<"the binding to replace is gone; somebody else has changed it">>})
           end,
    Inherited = [Argument || Argument <- Kept, Key <- [element(1, Argument)], not lists:keymember(Key, 1, Given),
                             Key =:= <<"x-json-guard">> orelse not rabbit_json_fields:is_ours(Argument)],
    #binding{source = Name, destination = destination(Name, Bind), key = field(<<"routing_key">>, <<>>, fun is_short/1, Bind),
             args = rabbit_misc:sort_field_table(Given ++ Inherited)}.

%% Whether AMQP can carry it, and an export gives it back.
-spec is_storable({rabbit_framing:amqp_field_type(), term()}) -> boolean().
is_storable({table, Fields}) -> lists:all(fun({Key, Type, Value}) -> is_short(Key) andalso is_storable({Type, Value}) end, Fields);
is_storable({array, Elements}) -> lists:all(fun is_storable/1, Elements);
is_storable({long, Number}) -> Number >= -(1 bsl 63) andalso Number < 1 bsl 63;
is_storable({Type, _Value}) -> Type =/= void.

-spec destination(name(), call()) -> rabbit_types:binding_destination().
destination(Name, Bind) ->
    Kind = field(<<"destination_type">>, <<"queue">>, fun(Text) -> Text =:= <<"exchange">> end, Bind),
    %% The exchange without a name takes no bindings.
    rabbit_misc:r(Name, binary_to_atom(Kind), required(<<"destination">>, fun(Text) -> is_short(Text) andalso Text =/= <<>> end, Bind)).

%% Whether AMQP can carry it as a name.
-spec is_short(term()) -> boolean().
is_short(Text) ->
    is_binary(Text) andalso byte_size(Text) =< 255.

-spec exchange(name()) -> rabbit_types:exchange().
exchange(Name) ->
    case {rabbit_json_store:exists(Name), rabbit_json_inspect:exchange(Name)} of
        {_, {ok, X}} -> X;
        {true, _} -> throw({400, format("~ts is not of type json", [name(Name)])});
        {false, {error, Reason}} -> throw({404, Reason})
    end.

-spec table(binary(), call()) -> rabbit_framing:amqp_table().
table(Member, Call) ->
    rabbit_json_fields:to_table(object(Member, Call)).

%% The management API itself writes an empty object as `[]'.
-spec object(binary(), call()) -> map().
object(Member, Call) ->
    case field(Member, [], fun is_map/1, Call) of
        [] -> #{};
        Object -> Object
    end.

-spec required(binary(), fun((term()) -> boolean()), call()) -> term().
required(Member, Fits, Call) ->
    ok = refuse(400, [<<Member/binary, " is missing">> || not is_map_key(Member, Call)]),
    field(Member, none, Fits, Call).

-spec field(binary(), Default :: term(), fun((term()) -> boolean()), call()) -> term().
field(Member, Default, Fits, Call) ->
    Value = maps:get(Member, Call, Default),
    IsRight = Value =:= Default orelse try Fits(Value) catch error:badarg -> false end,
    ok = refuse(400, [<<Member/binary, " has the wrong type, or is too long">> || not IsRight]),
    Value.

-spec refuse(Status :: pos_integer(), [binary()]) -> ok.
refuse(_Status, []) -> ok;
refuse(Status, Reasons) -> throw({Status, rabbit_json_text:lines(Reasons)}).

-spec unwrap({ok, T} | {error, binary()}) -> T.
unwrap({ok, Value}) -> Value;
unwrap({error, Reason}) -> throw({400, Reason}).
