%% What a user of the HTTP API may do, by the rules that a channel has for a bind.
-module(rabbit_json_access).

-include("rabbit_json_exchange.hrl").

-export([refusals/3, to_trace/3, is_exclusive/1]).

-type user() :: rabbit_types:user().

%% A sentence if the user lacks the permission, and else none.
-spec refusals(user(), configure | write | read, rabbit_types:binding_destination()) -> [binary()].
refusals(User, Permission, Resource) ->
    try rabbit_access_control:check_resource_access(User, Resource, Permission, #{}) of
        ok -> []
    catch exit:#amqp_error{} ->
            [rabbit_json_text:format("access refused: user '~ts' has no ~s permission on ~ts",
                                     [rabbit_json_text:plain(User#user.username), Permission, rabbit_json_text:name(Resource)])]
    end.

%% A trace shows content. Whoever may bind could read that anyway, unless audiences keep it from them.
-spec to_trace(user(), rabbit_types:exchange(), Destination :: binary() | all) -> [binary()].
to_trace(#user{tags = Tags} = User, #exchange{name = Name} = X, Destination) ->
    refusals(User, read, Name) ++ case lists:member(administrator, Tags) of
                                      true -> [];
                                      false -> to_see_content(User, X, Destination)
                                  end.

-spec to_see_content(user(), rabbit_types:exchange(), binary() | all) -> [binary()].
to_see_content(User, #exchange{name = Name, arguments = Arguments}, Destination) ->
    Candidates = case Destination of
                     all -> lists:usort([Bound || #binding{destination = Bound} <- rabbit_json_store:bindings(Name)]);
                     _ -> lists:filter(fun rabbit_json_store:exists/1, [rabbit_misc:r(Name, Kind, Destination) || Kind <- [queue, exchange]])
                 end,
    [<<"access refused: a trace needs the right to bind, so name a destination on which you have write permission">>
     || not lists:any(fun(One) -> refusals(User, write, One) =:= [] end, Candidates)]
        ++ [<<"access refused: the exchange has audiences, so only an administrator may trace it">>
            || rabbit_json_job:check_exchange(Name, Arguments) =/= {ok, false}].

%% Only its own connection may change the bindings of such a queue.
-spec is_exclusive(rabbit_types:binding_destination()) -> boolean().
is_exclusive(#resource{kind = queue} = Name) ->
    case rabbit_amqqueue:lookup(Name) of
        {ok, Queue} -> is_pid(amqqueue:get_exclusive_owner(Queue));
        {error, _} -> false
    end;
is_exclusive(_Exchange) ->
    false.
