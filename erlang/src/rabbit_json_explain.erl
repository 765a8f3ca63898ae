%% Where a message would go, and why. It publishes nothing and moves no counter.
-module(rabbit_json_explain).

-include("rabbit_json_exchange.hrl").

-export([explain/3, draft/3]).

%% The explanation as JSON terms, and as text for a terminal.
-spec explain(rabbit_exchange:name(), rabbit_json_message:t(), Destination :: binary() | all) ->
          {ok, {map(), binary()}} | {error, binary()}.
explain(Name, Message, Destination) ->
    case rabbit_json_inspect:contents(Name) of
        {ok, Handle, Bindings} -> {ok, explain(Handle, Bindings, Message, Destination)};
        {error, _} = Error -> Error
    end.

%% The same for one binding that does not exist yet, or why it would be refused.
-spec draft(rabbit_types:exchange(), rabbit_json_message:t(), #{binary() => term()}) -> map().
draft(#exchange{name = Name} = X, Message, Json) ->
    Arguments = rabbit_json_fields:to_table(Json),
    case rabbit_json_arguments:check_binding(X, Arguments) of
        ok ->
            Nameless = rabbit_misc:r(Name, queue, <<>>),
            Binding = #binding{source = Name, key = <<>>, destination = Nameless, args = Arguments},
            #handle{router = Router} = Handle = rabbit_json_mirror:private(X, [Binding]),
            {#{<<"bindings">> := [Row]}, _Text} = explain(Handle, #{}, Message, all),
            ok = rabbit_json_nif:close(Router),
            Row;
        {error, _Brief, Details} ->
            #{<<"refusal">> => Details}
    end.

-spec explain(#handle{}, #{rabbit_json_nif:id() => rabbit_types:binding()}, rabbit_json_message:t(), binary() | all) ->
          {map(), binary()}.
explain(#handle{router = Router} = Handle, Bindings, Message, Destination) ->
    {Json, Text} = rabbit_json_nif:explain(Router, Message, Destination, custom_verdicts(Handle, Message)),
    #{<<"bindings">> := Rows} = Explanation = rabbit_json:decode(Json),
    Describe = fun(Row) ->
                       {Id, Rest} = maps:take(<<"id">>, Row),
                       case Bindings of
                           #{Id := Binding} -> maps:merge(Rest, rabbit_json_fields:describe(Binding));
                           #{} -> Rest
                       end
               end,
    {Explanation#{<<"bindings">> := lists:map(Describe, Rows)}, Text}.

-spec custom_verdicts(#handle{}, rabbit_json_message:t()) -> [{rabbit_json_nif:id(), boolean() | failed}].
custom_verdicts(#handle{name = Name} = Handle, Message) ->
    Notes = case rabbit_json_route:on_dirty_scheduler(Handle, Message, false) of
                {_Destinations, Found} -> Found;
                closed -> []
            end,
    [{Id, case rabbit_json_custom:judge(Name, Binding, Message) of
              {failed, _Cause} -> failed;
              Verdict -> Verdict
          end}
     || {_CustomOrStandby, {Id, _, {_, _}, _} = Binding} <- Notes].
