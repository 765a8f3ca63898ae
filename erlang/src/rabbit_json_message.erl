%% The content of a message, out of each broker version's own container.
-module(rabbit_json_message).

-include("rabbit_json_exchange.hrl").
-include_lib("rabbit_common/include/rabbit_framing.hrl").

-export([from_broker/1, from_parts/4, to_map/1, is_empty/1, has_header/2, identify/1]).

-export_type([t/0]).

-type t() :: {Body :: [binary()], #'P_basic'{}, RoutingKey :: binary()}.

-spec from_broker(term()) -> t().
from_broker(#delivery{message = #basic_message{content = Content, routing_keys = Keys}}) ->
    from_content(Content, Keys);
from_broker(Container) ->
    Content = try mc:protocol_state(mc:convert(mc_amqpl, Container))
              catch _:_ -> rabbit_json_amqp10:content(Container)
              end,
    from_content(Content, mc:routing_keys(Container)).

-spec from_content(rabbit_types:content(), [binary()]) -> t().
from_content(Content, Keys) ->
    #content{properties = Properties, payload_fragments_rev = Reversed} =
        rabbit_binary_parser:ensure_content_decoded(Content),
    Body = lists:foldl(fun(Fragment, Later) -> [iolist_to_binary(Fragment) | Later] end, [], Reversed),
    %% The CC and BCC keys follow the routing key.
    {unwrap(Body, Properties), Properties, case Keys of [Key | _] -> Key; [] -> <<>> end}.

%% The broker leaves an AMQP 1.0 value section encoded, and marks it with this type. Text is taken out
%% here; the engine reads a map or a list.
-spec unwrap([binary()], #'P_basic'{}) -> [binary()].
unwrap(Body, #'P_basic'{type = <<"amqp-1.0">>}) ->
    Sections = case Body of [Whole] -> Whole; _ -> iolist_to_binary(Body) end,
    case value_section(Sections) of
        <<Code, Size, Value:Size/binary, _Footer/binary>> when Code =:= 16#a0; Code =:= 16#a1 -> [Value];
        <<Code, Size:32, Value:Size/binary, _Footer/binary>> when Code =:= 16#b0; Code =:= 16#b1 -> [Value];
        _ -> Body
    end;
unwrap(Body, _Properties) ->
    Body.

%% Only descriptors are matched. A full decoder would build terms from any publisher's bytes.
-spec value_section(binary()) -> binary().
value_section(Sections) ->
    case described(Sections) of
        {Descriptor, Value} when Descriptor =:= 16#77; Descriptor =:= <<"amqp:amqp-value:*">> ->
            element(2, described(Value));
        _ ->
            <<>>
    end.

-spec described(binary()) -> {Descriptor :: non_neg_integer() | binary() | none, Value :: binary()}.
described(<<0, 16#53, Code, Value/binary>>) -> {Code, Value};
described(<<0, 16#80, Code:64, Value/binary>>) -> {Code, Value};
described(<<0, 16#a3, Size, Name:Size/binary, Value/binary>>) -> {Name, Value};
described(Value) -> {none, Value}.

%% A message as an operator describes it, with properties and headers as decoded JSON. Headers may stand among
%% the properties too, as the management API has them.
-spec from_parts(binary(), Properties :: map(), Headers :: map(), binary()) -> {ok, t()} | {error, binary()}.
from_parts(Body, Properties, Headers, Key) ->
    case maps:get(<<"headers">>, Properties, []) of
        %% The management API writes an empty object as `[]'.
        [] ->
            from_parts(Body, Properties#{<<"headers">> => #{}}, Headers, Key);
        #{} = Inner ->
            case [Name || {Name, Value} <- maps:to_list(Headers), maps:get(Name, Inner, Value) =/= Value] of
                %% The broker takes BCC off a message before it routes it.
                [] -> from_parts(Body, Properties#{<<"headers">> := maps:remove(<<"BCC">>, maps:merge(Inner, Headers))}, Key);
                [Name | _] -> {error, <<"the header ", Name/binary, " has another value among the properties">>}
            end;
        _ ->
            {error, <<"the headers among the properties must be an object">>}
    end.

-spec from_parts(binary(), #{binary() => term()}, binary()) -> {ok, t()} | {error, binary()}.
from_parts(Body, Given, Key) ->
    Names = [atom_to_binary(Field) || Field <- record_info(fields, 'P_basic')],
    Unknown = [rabbit_json_text:format("unknown property ~ts; use ~ts", [rabbit_json_text:quoted(Name), lists:join(", ", Names)])
               || Name <- lists:sublist(maps:keys(maps:without(Names, Given)), 1)],
    Mistyped = [rabbit_json_text:format("the property ~s must be ~s", [Name, Type])
                || {Name, Value} <- maps:to_list(maps:with(Names, Given)), {Type, Fits} <- [type(Name)], not Fits(Value)],
    case Unknown ++ Mistyped of
        [] ->
            Properties = list_to_tuple(['P_basic' | [property(maps:get(Name, Given, undefined)) || Name <- Names]]),
            {ok, {unwrap([Body], Properties), Properties, Key}};
        [First | _] ->
            {error, First}
    end.

-spec type(Property :: binary()) -> {string(), fun((term()) -> boolean())}.
type(<<"headers">>) -> {"an object", fun is_map/1};
type(Name) when Name =:= <<"delivery_mode">>; Name =:= <<"priority">>; Name =:= <<"timestamp">> ->
    {"a whole number", fun is_integer/1};
type(_Name) -> {"a string", fun is_binary/1}.

-spec property(term()) -> term().
property(Headers) when is_map(Headers) -> rabbit_json_fields:to_table(Headers);
property(Other) -> Other.

-spec to_map(t()) -> rabbit_json_filter:message().
to_map({Body, Properties, Key}) ->
    Fields = lists:zip(record_info(fields, 'P_basic'), tl(tuple_to_list(Properties))),
    Set = maps:from_list([Field || {_, Value} = Field <- Fields, Value =/= undefined]),
    #{body => Body,
      routing_key => Key,
      headers => maps:get(headers, Set, []),
      properties => maps:remove(headers, Set)}.

-spec is_empty(t()) -> boolean().
is_empty({Body, _Properties, _Key}) ->
    iolist_size(Body) =:= 0.

-spec has_header(binary(), t()) -> boolean().
has_header(Name, {_Body, #'P_basic'{headers = Headers}, _Key}) ->
    is_list(Headers) andalso lists:keymember(Name, 1, Headers).

%% Enough to find the publisher, on one line of a log, and nothing of the content.
-spec identify(t()) -> unicode:chardata().
identify({_Body, #'P_basic'{app_id = App, message_id = Id}, Key}) ->
    lists:join(", ", [[Label, " ", rabbit_json_text:quoted(Value)]
                      || {Label, <<Value/binary>>} <- [{"routing key", Key}, {"app_id", App}, {"message_id", Id}]]).
