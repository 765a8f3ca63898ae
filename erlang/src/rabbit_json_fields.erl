%% AMQP tables to JSON terms and to text, and back.
-module(rabbit_json_fields).

-include("rabbit_json_exchange.hrl").

-export([describe/1, id/1, is_ours/1, to_text/1, json_to_text/1, to_table/1]).

-type table() :: rabbit_framing:amqp_table().

-spec describe(rabbit_types:binding()) -> #{atom() => term()}.
describe(#binding{destination = #resource{kind = Kind, name = Destination}, key = Key, args = Arguments} = Binding) ->
    #{id => id(Binding),
      destination => rabbit_misc:utf8_safe(Destination),
      destination_type => atom_to_binary(Kind),
      routing_key => rabbit_misc:utf8_safe(Key),
      arguments => to_json(Arguments)}.

%% Names a stored binding exactly, which its JSON cannot: that loses the types and the order of a table.
%% It is the same on each node.
-spec id(rabbit_types:binding()) -> binary().
id(Binding) ->
    <<Start:12/binary, _/binary>> = crypto:hash(sha256, term_to_binary(Binding, [{minor_version, 2}])),
    binary:encode_hex(Start).

%% MQTT stores a record among a binding's arguments.
-spec is_ours(Argument :: tuple()) -> boolean().
is_ours({<<"x-json-", _/binary>>, _Type, _Value}) -> true;
is_ours(_Other) -> false.

%% The `x-json-' arguments, as the broker exports them.
-spec to_json(table()) -> #{binary() => term()}.
to_json(Arguments) ->
    rabbit_misc:amqp_table(lists:filter(fun is_ours/1, Arguments)).

%% The same as text. The commonest, a JSON filter alone, needs no name.
-spec to_text(table()) -> binary().
to_text(Arguments) ->
    json_to_text(to_json(Arguments)).

-spec json_to_text(#{binary() => term()}) -> binary().
json_to_text(Arguments) ->
    Text = fun(Value) when is_binary(Value) -> Value;
              (Value) -> rabbit_json:encode(Value)
           end,
    iolist_to_binary(case lists:sort(maps:to_list(Arguments)) of
                         [{<<"x-json-filters">>, Filter}] -> Text(Filter);
                         Several -> lists:join("; ", [[Name, ": ", Text(Value)] || {Name, Value} <- Several])
                     end).

%% The broker's own conversion refuses null, which a header can be.
-spec to_table(#{binary() => term()}) -> table().
to_table(Object) ->
    [{Name, Type, Value} || {Name, Json} <- maps:to_list(Object), {Type, Value} <- [to_field(Json)]].

-spec to_field(term()) -> {rabbit_framing:amqp_field_type(), term()}.
to_field(Json) when is_map(Json) -> {table, to_table(Json)};
to_field(Json) when is_list(Json) -> {array, [to_field(Element) || Element <- Json]};
to_field(Json) when is_binary(Json) -> {longstr, Json};
to_field(Json) when is_integer(Json) -> {long, Json};
to_field(Json) when is_float(Json) -> {double, Json};
to_field(Json) when is_boolean(Json) -> {bool, Json};
to_field(null) -> {void, undefined}.
