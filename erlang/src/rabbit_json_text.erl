%% Users' text, made fit for a log, a terminal or an AMQP error.
-module(rabbit_json_text).

-export([name/1, plain/1, quoted/1, ascii/2, format/2, lines/1, warnings/1]).

-spec name(rabbit_types:binding_destination()) -> binary().
name(Resource) ->
    plain(format("~ts", [rabbit_misc:rs(Resource)])).

%% On one line, without the characters that steer a terminal.
-spec plain(binary()) -> binary().
plain(Utf8) ->
    re:replace(Utf8, "\\p{Cc}\\s*", " ", [global, unicode, {return, binary}]).

%% With escapes for quotes and control characters. What is not UTF-8 is shown as Latin-1.
-spec quoted(binary()) -> unicode:chardata().
quoted(Bytes) ->
    io_lib:write_string(case unicode:characters_to_list(Bytes) of
                            Text when is_list(Text) -> Text;
                            _ -> binary_to_list(Bytes)
                        end).

-spec lines([iodata()]) -> binary().
lines(Lines) ->
    iolist_to_binary(lists:join($\n, Lines)).

%% The sentences of warnings about a filter, on one line.
-spec warnings([map()]) -> binary().
warnings(Warnings) ->
    iolist_to_binary(lists:join(" | ", [plain(Text) || #{<<"message">> := Text} <- Warnings])).

%% At most `Limit' bytes of printable ASCII.
-spec ascii(iodata(), pos_integer()) -> binary().
ascii(Text, Limit) ->
    Bytes = iolist_to_binary(Text),
    << <<(if Byte >= $\s, Byte =< $~ -> Byte; true -> $? end)>>
       || <<Byte>> <= binary:part(Bytes, 0, min(Limit, byte_size(Bytes))) >>.

-spec format(io:format(), [term()]) -> binary().
format(Format, Arguments) ->
    rabbit_data_coercion:to_utf8_binary(rabbit_misc:format(Format, Arguments)).
