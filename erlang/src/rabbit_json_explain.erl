%% Where a message would go, and why. It publishes nothing and moves no counter.
-module(rabbit_json_explain).

-include("rabbit_json_exchange.hrl").

-export([explain/3, draft/3]).

%% The explanation as JSON terms, and as text for a terminal.
-spec explain(rabbit_exchange:name(), rabbit_json_message:t(), Destination :: binary() | all) ->
          {ok, {map(), binary()}} | {error, binary()}.
explain(Name, Message, Destination) ->
    case rabbit_json_inspect:contents(Name) of
        {ok, Handle, Bindings} -> explain(Handle, Bindings, Message, Destination);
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
            Handle = rabbit_json_mirror:private(X, [Binding]),
            {ok, {#{<<"bindings">> := [Row]}, _Text}} = explain(Handle, #{}, Message, all),
            ok = rabbit_json_job:close(Handle),
            Row;
        {error, _Brief, Details} ->
            #{<<"refusal">> => Details}
    end.

-spec explain(#handle{}, #{rabbit_json_nif:id() => rabbit_types:binding()}, rabbit_json_message:t(), binary() | all) ->
          {ok, {map(), binary()}} | {error, binary()}.
explain(Handle, Bindings, Message, Destination) ->
    case rabbit_json_job:explain(Handle, Message, Destination, custom_verdicts(Handle, Message)) of
        {Json, Text} -> {ok, {with_bindings(Json, Bindings), Text}};
        closed -> {error, <<"the exchange was deleted or rebuilt meanwhile">>}
    end.

-spec with_bindings(binary(), #{rabbit_json_nif:id() => rabbit_types:binding()}) -> map().
with_bindings(Json, Bindings) ->
    #{<<"bindings">> := Rows} = Explanation = rabbit_json:decode(Json),
    Describe = fun(Row) ->
                       {Id, Rest} = maps:take(<<"id">>, Row),
                       case Bindings of
                           #{Id := Binding} -> maps:merge(Rest, rabbit_json_fields:describe(Binding));
                           #{} -> Rest
                       end
               end,
    Explanation#{<<"bindings">> := lists:map(Describe, Rows)}.

-spec custom_verdicts(#handle{}, rabbit_json_message:t()) -> [{rabbit_json_nif:id(), boolean() | failed}].
custom_verdicts(#handle{name = Name} = Handle, Message) ->
    Notes = case rabbit_json_job:rehearse(Handle, Message) of
                {_Destinations, Found} -> Found;
                closed -> []
            end,
    [{Id, case rabbit_json_custom:judge(Name, Binding, Message) of
              {failed, _Cause} -> failed;
              Verdict -> Verdict
          end}
     || {_CustomOrStandby, {Id, _, {_, _}, _} = Binding} <- Notes].
