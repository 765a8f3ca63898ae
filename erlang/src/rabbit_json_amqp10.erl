%% AMQP 1.0 messages that the broker accepts, but fails to convert to AMQP 0-9-1: those with a UUID, a
%% char and the like among their properties. What it can convert is left to it, so that reads as ever.
-module(rabbit_json_amqp10).

-include("rabbit_json_exchange.hrl").
-include_lib("rabbit_common/include/rabbit_framing.hrl").

-export([content/1]).
%% The broker's `mc' takes this module for a protocol to convert to.
-export([convert_from/3, protocol_state/2]).

-spec content(Container :: term()) -> rabbit_types:content().
content(Container) ->
    try
        mc:protocol_state(mc:convert(?MODULE, Container))
    catch _:_ ->
            %% The body's sections are malformed, which the broker does not look at when it accepts a message.
            IsSimple = fun(_Name, Value) -> is_binary(Value) orelse is_number(Value) orelse is_boolean(Value) end,
            Headers = maps:filter(IsSimple, mc:routing_headers(Container, [x_headers])),
            rabbit_basic:build_content(#'P_basic'{headers = rabbit_json_fields:to_table(Headers)}, [])
    end.

-spec convert_from(module(), term(), map()) -> rabbit_types:content() | not_implemented.
convert_from(mc_amqp, Sections, Env) -> mc_amqpl:convert_from(mc_amqp, lists:map(fun mend/1, Sections), Env);
convert_from(_Protocol, _Data, _Env) -> not_implemented.

-spec protocol_state(rabbit_types:content(), map()) -> rabbit_types:content().
protocol_state(Content, Annotations) ->
    mc_amqpl:protocol_state(Content, Annotations).

%% Each entry or field that does not convert is made plain, or else left out.
-spec mend(tuple()) -> tuple().
mend({Name, Entries}) when Name =:= 'v1_0.application_properties'; Name =:= 'v1_0.message_annotations' ->
    {Name, [{Key, Mended} || {Key, Value} <- Entries, Mended <- mend(Value, fun(V) -> {Name, [{Key, V}]} end)]};
mend(Record) when element(1, Record) =:= 'v1_0.properties'; element(1, Record) =:= 'v1_0.header' ->
    [Name | Fields] = tuple_to_list(Record),
    Empty = erlang:make_tuple(tuple_size(Record), undefined, [{1, Name}]),
    list_to_tuple([Name | [hd(mend(Value, fun(V) -> setelement(Position, Empty, V) end) ++ [undefined])
                           || {Position, Value} <- lists:enumerate(2, Fields)]]);
mend(Section) ->
    Section.

%% `Alone' makes a section that has only this value.
-spec mend(term(), fun((term()) -> tuple())) -> [term()].
mend(Value, Alone) ->
    Converts = fun(V) -> try mc_amqpl:convert_from(mc_amqp, [Alone(V)], #{}) of _ -> true catch _:_ -> false end end,
    case Converts(Value) of
        true -> [Value];
        false -> lists:filter(Converts, plain(Value))
    end.

%% The value in the types that AMQP 0-9-1 has, if there is such.
-spec plain(term()) -> [term()].
plain({uuid, Bytes}) -> [{utf8, list_to_binary(rabbit_guid:to_string(Bytes))}];
plain({char, <<Code:32>>}) -> plain({char, Code});
plain({char, Code}) -> [{utf8, try <<Code/utf8>> catch error:badarg -> <<16#fffd/utf8>> end}];
plain({ulong, Number}) -> [{long, Number}];
plain({described, _Descriptor, Value}) -> plain(Value);
plain({as_is, _Type, _Bytes}) -> [];
plain({array, _Type, Elements}) -> plain({list, Elements});
plain({list, Elements}) -> [{list, lists:flatmap(fun plain/1, Elements)}];
plain({map, Members}) -> [{map, [{K, V} || {Key, Value} <- Members, {_, _} = K <- plain(Key), V <- plain(Value)]}];
plain(Value) -> [Value].
