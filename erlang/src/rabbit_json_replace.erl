%% Changes the filter of a binding without a gap, and without anybody retyping the old text.
-module(rabbit_json_replace).

-include("rabbit_json_exchange.hrl").

-export([replace/4]).

-define(MOST_CANDIDATES, 20).

-import(rabbit_json_text, [format/2, name/1, plain/1]).

%% `routing_key', `destination_type' and `containing' choose among a destination's bindings.
-type options() :: #{argument | routing_key | destination_type | containing => binary()}.
-type outcome() :: {ok, #{result := replaced | added | unchanged, old | new := binary(), warnings := [map()]}} | {error, binary()}.

-spec replace(rabbit_exchange:name(), Destination :: binary(), Filter :: binary(), options()) -> outcome().
replace(Name, Destination, Filter, Options) ->
    Fitting = [" that fits the options" || maps:remove(argument, Options) =/= #{}],
    case rabbit_json_inspect:exchange(Name) of
        {ok, X} ->
            case [Binding || Binding <- rabbit_json_store:bindings(Name), is_chosen(Binding, Destination, Options)] of
                [Old] -> rebind(X, Old, Filter, Options);
                [] -> {error, format("'~ts' has no binding to ~ts~s", [plain(Destination), name(Name), Fitting])};
                Several -> {error, candidates(Several)}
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
        andalso string:find(rabbit_json_fields:to_text(Arguments), maps:get(containing, Options, <<>>)) =/= nomatch.

-spec candidates([rabbit_types:binding()]) -> binary().
candidates(Bindings) ->
    Lines = [format("  ~s, key '~ts': ~ts", [Kind, plain(rabbit_misc:utf8_safe(Key)), plain(rabbit_json_fields:to_text(Arguments))])
             || #binding{destination = #resource{kind = Kind}, key = Key, args = Arguments}
                    <- lists:sublist(lists:sort(Bindings), ?MOST_CANDIDATES)],
    rabbit_json_text:lines([<<"several bindings match; add --containing, --routing-key or --destination-type">> | Lines]
                           ++ [format("  and ~b more", [More]) || More <- [length(Bindings) - ?MOST_CANDIDATES], More > 0]).

-spec rebind(rabbit_types:exchange(), rabbit_types:binding(), binary(), options()) -> outcome().
rebind(X, #binding{args = Arguments} = Old, Filter, Options) ->
    Languages = rabbit_json_nif:languages(),
    Present = [Name || Name <- Languages ++ [<<"x-json-custom">>], lists:keymember(Name, 1, Arguments)],
    case {Options, Present} of
        {#{argument := <<"x-json-", _/binary>> = Argument}, _} -> swap(X, Old, Argument, Filter);
        {#{argument := _}, _} -> {error, <<"--argument takes a whole name, such as x-json-cel">>};
        {_, []} -> swap(X, Old, hd(Languages), Filter);
        {_, [Only]} -> swap(X, Old, Only, Filter);
        {_, _} -> {error, format("the binding has several filters; name one of ~ts with --argument", [lists:join(", ", Present)])}
    end.

-spec swap(rabbit_types:exchange(), rabbit_types:binding(), binary(), binary()) -> outcome().
swap(X, #binding{args = Arguments} = Old, Argument, Filter) ->
    New = Old#binding{args = rabbit_misc:sort_field_table(lists:keystore(Argument, 1, Arguments, {Argument, longstr, Filter}))},
    case rabbit_json_arguments:check_binding(X, New) of
        {ok, Warnings} ->
            case rabbit_json_changes:make([New], [Old], ?INTERNAL_USER) of
                {ok, Unbound} ->
                    Result = case {Unbound, lists:keymember(Argument, 1, Arguments)} of
                                 {[], _} -> unchanged;
                                 {_, true} -> replaced;
                                 {_, false} -> added
                             end,
                    {ok, #{result => Result, warnings => Warnings,
                           old => rabbit_json_fields:to_text(Arguments), new => rabbit_json_fields:to_text(New#binding.args)}};
                {error, _} = Error ->
                    Error
            end;
        {error, Brief, _Details} ->
            {error, Brief}
    end.
