%% Changes the filter of a binding without a gap, and without anybody retyping the old text.
-module(rabbit_json_replace).

-include("rabbit_json_exchange.hrl").

-export([replace/4]).

-import(rabbit_json_text, [format/2, name/1, plain/1]).

%% `routing_key', `destination_type' and `containing' choose among a destination's bindings.
-type options() :: #{argument | routing_key | destination_type | containing => binary()}.
-type outcome() :: {ok, replaced | unchanged, Warnings :: [map()]} | {error, binary()}.

-spec replace(rabbit_exchange:name(), Destination :: binary(), Filter :: binary(), options()) -> outcome().
replace(Name, Destination, Filter, Options) ->
    Fitting = [" that fits the options" || maps:remove(argument, Options) =/= #{}],
    case rabbit_json_inspect:exchange(Name) of
        {ok, X} ->
            case [Binding || Binding <- rabbit_json_store:bindings(Name), is_chosen(Binding, Destination, Options)] of
                [Old] -> rebind(X, Old, Filter, Options);
                [] -> {error, format("no such binding: ~ts has none of '~ts'~s", [name(Name), plain(Destination), Fitting])};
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

-spec rebind(rabbit_types:exchange(), rabbit_types:binding(), binary(), options()) -> outcome().
rebind(X, #binding{args = Arguments} = Old, Filter, Options) ->
    Languages = rabbit_json_nif:languages(),
    Present = [Name || Name <- Languages ++ [<<"x-json-custom">>], lists:keymember(Name, 1, Arguments)],
    case {Options, Present} of
        {#{argument := <<"x-json-", _/binary>> = Argument}, _} -> swap(X, Old, Argument, Filter);
        {#{argument := _}, _} -> {error, <<"--argument takes a whole name, such as x-json-cel">>};
        {_, []} -> swap(X, Old, hd(Languages), Filter);
        {_, [Only]} -> swap(X, Old, Only, Filter);
        {_, _} -> {error, <<"the binding has several filters; name one with --argument">>}
    end.

-spec swap(rabbit_types:exchange(), rabbit_types:binding(), binary(), binary()) -> outcome().
swap(X, #binding{args = Arguments} = Old, Argument, Filter) ->
    New = Old#binding{args = lists:keystore(Argument, 1, Arguments, {Argument, longstr, Filter})},
    case rabbit_json_arguments:check_binding(X, New) of
        %% Binding what is there and unbinding it would leave nothing.
        {ok, Warnings} when New =:= Old ->
            {ok, unchanged, Warnings};
        {ok, Warnings} ->
            case rabbit_binding:add(New, ?INTERNAL_USER) of
                ok -> unbind(Old, Warnings);
                Failure -> {error, format("nothing was changed, as ~ts", [cause(Failure)])}
            end;
        {error, Brief, _Details} ->
            {error, Brief}
    end.

-spec unbind(rabbit_types:binding(), [map()]) -> outcome().
unbind(#binding{destination = Destination} = Old, Warnings) ->
    case rabbit_binding:remove(Old, ?INTERNAL_USER) of
        ok -> {ok, replaced, Warnings};
        Failure -> {error, format("~ts is now bound with both filters, as ~ts", [name(Destination), cause(Failure)])}
    end.

%% Later brokers have errors that 3.12's types lack.
-dialyzer({no_match, cause/1}).
-spec cause(term()) -> unicode:chardata().
cause({error, {binding_invalid, _Format, [Brief]}}) -> Brief;
cause({error, {resources_missing, _}}) -> "the exchange or the destination is gone, or its node is down";
cause({error, timeout}) -> "the broker's metadata store did not answer in time";
cause(Other) -> format("the broker answered ~0tp", [Other]).
