%% Finds an exchange, or what its router holds, for an operator. An error is a sentence.
-module(rabbit_json_inspect).

-include("rabbit_json_exchange.hrl").

-export([exchange/1, contents/1]).

-type name() :: rabbit_exchange:name().

-spec exchange(name()) -> {ok, rabbit_types:exchange()} | {error, binary()}.
exchange(Name) ->
    case rabbit_json_store:exchange(Name) of
        {ok, X} -> {ok, X};
        not_found -> {error, rabbit_json_text:format("there is no json ~ts", [rabbit_json_text:name(Name)])}
    end.

-spec contents(name()) -> {ok, #handle{}, #{rabbit_json_nif:id() => rabbit_types:binding()}} | {error, binary()}.
contents(Name) ->
    try
        _ = [rabbit_json_owner:ask(Name, {missed, Gone}) || [_ | _] = Gone <- [rabbit_json_suspects:gone(Name)]],
        {ok, Mirror} = rabbit_json_owner:mirror(Name),
        {Handle, Bindings} = rabbit_json_mirror:contents(Mirror),
        {ok, Handle, Bindings}
    catch error:_ ->
            case exchange(Name) of
                {ok, _} ->
                    {error, rabbit_json_text:format("~ts has no index, so its publishers wait; the log has the cause",
                                                    [rabbit_json_text:name(Name)])};
                {error, _} = Error ->
                    Error
            end
    end.
