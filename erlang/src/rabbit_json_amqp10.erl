%% AMQP 1.0 messages that the broker accepts, but fails to convert to AMQP 0-9-1: those with a UUID, a
%% char and the like among their properties. What it can convert is left to it, so that reads as ever.
-module(rabbit_json_amqp10).

-export([content/1]).

-define(DATA, 'v1_0.data').

-spec content(Container :: term()) -> rabbit_types:content().
content(Container) ->
    mc_amqpl:convert_from(mc_amqp, sections(iolist_to_binary(mc:protocol_state(Container))), #{}).

%% The broker accepts a message once it has found the start of the body, so whatever follows may be
%% malformed. Of that, only data sections are read here.
-spec sections(binary()) -> [tuple()].
sections(<<0, Described/binary>> = Bytes) ->
    {Descriptor, _} = amqp10_binary_parser:parse(Described),
    case element(1, amqp10_framing0:record_for(Descriptor)) of
        ?DATA ->
            data(Descriptor, Bytes);
        Name when Name =:= 'v1_0.amqp_value'; Name =:= 'v1_0.amqp_sequence' ->
            [{amqp_encoded_body_and_footer, Bytes}];
        _ ->
            {Section, Rest} = take(Bytes),
            [mend(amqp10_framing:decode(Section)) | sections(Rest)]
    end.

-spec data(term(), binary()) -> [tuple()].
data(Descriptor, Bytes) ->
    try
        <<0, Described/binary>> = Bytes,
        {Descriptor, <<Code, _/binary>> = Value} = take(Described),
        true = Code =:= 16#a0 orelse Code =:= 16#b0,
        take(Value)
    of {{binary, Content}, Rest} -> [{?DATA, Content} | data(Descriptor, Rest)]
    catch _:_ -> []
    end.

-spec take(binary()) -> {term(), binary()}.
take(Bytes) ->
    {Value, Size} = amqp10_binary_parser:parse(Bytes),
    {Value, binary_part(Bytes, Size, byte_size(Bytes) - Size)}.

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
plain({char, Code}) -> [{utf8, try <<Code/utf8>> catch error:badarg -> <<16#fffd/utf8>> end}];
plain({ulong, Number}) -> [{long, Number}];
plain({described, _Descriptor, Value}) -> plain(Value);
plain({as_is, _Type, _Bytes}) -> [];
plain({array, _Type, Elements}) -> plain({list, Elements});
plain({list, Elements}) -> [{list, lists:flatmap(fun plain/1, Elements)}];
plain({map, Members}) -> [{map, [{K, V} || {Key, Value} <- Members, {_, _} = K <- plain(Key), V <- plain(Value)]}];
plain(Value) -> [Value].
