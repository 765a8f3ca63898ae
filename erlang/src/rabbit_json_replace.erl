%% Changes the filter of a binding without a gap, and without anybody retyping the old text.
-module(rabbit_json_replace).

-include("rabbit_json_exchange.hrl").

-export([replace/4]).

%% `routing_key', `destination_type' and `containing' choose among a destination's bindings.
-type options() :: #{argument | routing_key | destination_type | containing => binary()}.
-type outcome() :: {ok, replaced | unchanged} | {error, binary()}.

-spec replace(rabbit_exchange:name(), Destination :: binary(), Filter :: binary(), options()) -> outcome().
replace(Name, Destination, Filter, Options) ->
    case rabbit_json_inspect:exchange(Name) of
        {ok, _} ->
            case [Binding || Binding <- rabbit_json_store:bindings(Name), is_chosen(Binding, Destination, Options)] of
                [Old] -> rebind(Old, Filter, Options);
                [] -> {error, <<"no such binding">>};
                _ -> {error, <<"several bindings fit; add --containing, --routing-key or --destination-type">>}
            end;
        {error, _} = Error ->
            Error
    end.

-spec is_chosen(rabbit_types:binding(), binary(), options()) -> boolean().
is_chosen(#binding{destination = #resource{kind = Kind, name = Name}, key = Key, args = Arguments},
          Destination, Options) ->
    Name =:= Destination
        andalso maps:get(routing_key, Options, Key) =:= Key
        andalso maps:get(destination_type, Options, atom_to_binary(Kind)) =:= atom_to_binary(Kind)
        andalso string:find(rabbit_json_fields:to_text(rabbit_json_fields:to_json(Arguments)),
                            maps:get(containing, Options, <<>>)) =/= nomatch.

-spec rebind(rabbit_types:binding(), binary(), options()) -> outcome().
rebind(#binding{args = Arguments} = Old, Filter, Options) ->
    Languages = rabbit_json_nif:languages(),
    Present = [Name || Name <- Languages ++ [<<"x-json-custom">>], lists:keymember(Name, 1, Arguments)],
    case {Options, Present} of
        {#{argument := <<"x-json-", _/binary>> = Argument}, _} -> swap(Old, Argument, Filter);
        {#{argument := _}, _} -> {error, <<"--argument takes a whole name, such as x-json-cel">>};
        {_, []} -> swap(Old, hd(Languages), Filter);
        {_, [Only]} -> swap(Old, Only, Filter);
        {_, _} -> {error, <<"the binding has several filters; name one with --argument">>}
    end.

-spec swap(rabbit_types:binding(), binary(), binary()) -> outcome().
swap(#binding{args = Arguments} = Old, Argument, Filter) ->
    New = Old#binding{args = lists:keystore(Argument, 1, Arguments, {Argument, longstr, Filter})},
    %% Binding what is there and unbinding it would leave nothing.
    case New =/= Old andalso rabbit_binding:add(New, ?INTERNAL_USER) of
        false ->
            {ok, unchanged};
        ok ->
            case rabbit_binding:remove(Old, ?INTERNAL_USER) of
                ok -> {ok, replaced};
                Failure -> {error, rabbit_json_text:format("both filters are bound: ~0p", [Failure])}
            end;
        {error, {binding_invalid, _Format, [Brief]}} ->
            {error, Brief};
        Failure ->
            {error, rabbit_json_text:format("nothing was changed: ~0p", [Failure])}
    end.
