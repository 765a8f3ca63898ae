%% AMQP tables to JSON terms and to text, and back.
-module(rabbit_json_fields).

-include("rabbit_json_exchange.hrl").

-export([describe/1, to_json/1, to_text/1, to_table/1]).

-type table() :: rabbit_framing:amqp_table().

-spec describe(rabbit_types:binding()) -> #{binary() => term()}.
describe(#binding{destination = #resource{kind = Kind, name = Destination}, key = Key, args = Arguments}) ->
    #{<<"destination">> => rabbit_misc:utf8_safe(Destination),
      <<"destination_type">> => atom_to_binary(Kind),
      <<"routing_key">> => rabbit_misc:utf8_safe(Key),
      <<"arguments">> => to_json(Arguments)}.

%% The `x-json-' arguments, as the broker exports them.
-spec to_json(table()) -> #{binary() => term()}.
to_json(Arguments) ->
    rabbit_misc:amqp_table([Argument || {<<"x-json-", _/binary>>, _, _} = Argument <- Arguments]).

%% The same as text. The commonest, a JSON filter alone, needs no name.
-spec to_text(#{binary() => term()}) -> binary().
to_text(Arguments) ->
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
