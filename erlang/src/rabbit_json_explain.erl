%% Where a message would go, and why. It publishes nothing and moves no counter.
-module(rabbit_json_explain).

-include("rabbit_json_exchange.hrl").

-export([explain/3, draft/4]).

-type message() :: rabbit_json_message:t().
-type bindings() :: #{rabbit_json_nif:id() => rabbit_types:binding()}.
%% The explanation as JSON terms, and as text for a terminal.
-type answer() :: {ok, {map(), binary()}} | {error, binary()}.

-spec explain(rabbit_exchange:name(), message(), Destination :: binary() | all) -> answer().
explain(Name, Message, Destination) ->
    case {rabbit_json_inspect:exchange(Name), rabbit_json_inspect:contents(Name)} of
        {{ok, X}, {ok, Handle, Bindings}} -> noted(explain(X, Handle, Bindings, Message, Destination), X, Destination);
        {{ok, _}, Error} -> Error;
        {Error, _} -> Error
    end.

%% Says why there is nothing to explain for a destination.
-spec noted(answer(), rabbit_types:exchange(), binary() | all) -> answer().
noted({ok, {#{<<"bindings">> := []} = Json, _Text}} = Answer, #exchange{name = Name}, Destination) when Destination =/= all ->
    case rabbit_json_inspect:unbound(Name, Destination) of
        [Note] -> {ok, {Json#{<<"note">> => Note}, Note}};
        [] -> Answer
    end;
noted(Answer, _X, _Destination) ->
    Answer.

%% The same for one binding that does not exist yet, or why it would be refused. It does not compete with
%% the binding that has the id `Replaced'.
-spec draft(rabbit_types:exchange(), message(), rabbit_types:binding(), Replaced :: binary() | none) -> map().
draft(#exchange{name = Name} = X, Message, Binding, Replaced) ->
    case rabbit_json_arguments:check_binding(X, Binding) of
        {ok, _Warnings} ->
            Rivals = [Stored || has_priority(Binding), Stored <- rabbit_json_store:bindings(Name), has_priority(Stored),
                                rabbit_json_fields:id(Stored) =/= Replaced],
            {Handle, [Id | _]} = rabbit_json_mirror:private(X, [Binding | Rivals]),
            {ok, {#{<<"bindings">> := [Row]}, _Text}} = explain(X, Handle, #{}, Message, Id),
            ok = rabbit_json_job:close(Handle),
            Row;
        {error, _Brief, Details} ->
            #{<<"refusal">> => Details}
    end.

-spec explain(rabbit_types:exchange(), #handle{}, bindings(), message(), binary() | rabbit_json_nif:id() | all) -> answer().
explain(X, Handle, Bindings, Message, Subject) ->
    Limit = rabbit_json_limits:work(X),
    case rabbit_json_job:explain(Handle, Limit, Message, Subject, custom_verdicts(Handle, Limit, Message)) of
        {Json, Text} -> {ok, {with_bindings(Json, Bindings), Text}};
        closed -> {error, <<"the exchange was deleted or rebuilt meanwhile">>}
    end.

-spec has_priority(rabbit_types:binding()) -> boolean().
has_priority(#binding{args = Arguments}) ->
    lists:keymember(<<"x-json-priority">>, 1, Arguments).

-spec with_bindings(binary(), bindings()) -> map().
with_bindings(Json, Bindings) ->
    #{<<"bindings">> := Rows} = Explanation = rabbit_json:decode(Json),
    Describe = fun(Row) ->
                       {Id, Rest} = maps:take(<<"id">>, Row),
                       case Bindings of
                           #{Id := Binding} -> maps:merge(maps:remove(<<"destination">>, Rest), rabbit_json_fields:describe(Binding));
                           #{} -> Rest
                       end
               end,
    Explanation#{<<"bindings">> := lists:map(Describe, Rows)}.

-spec custom_verdicts(#handle{}, rabbit_json_limits:work(), message()) -> rabbit_json_job:verdicts().
custom_verdicts(#handle{name = Name} = Handle, Limit, Message) ->
    Notes = case rabbit_json_job:rehearse(Handle, Limit, Message) of
                {_Destinations, Found} -> Found;
                closed -> []
            end,
    [{Id, case rabbit_json_custom:judge(Name, Binding, Message) of
              {failed, _Cause} -> failed;
              Verdict -> Verdict
          end}
     || {_CustomOrStandby, {Id, _, {_, _}, _} = Binding} <- Notes].
