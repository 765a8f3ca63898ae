%% A router for a publisher that cannot wait for an owner, built from the store by the publisher itself.
-module(rabbit_json_private).

-include("rabbit_json_exchange.hrl").

-export([with_router/3]).

-type exchange() :: rabbit_types:exchange().

%% Our own processes live on, and publish seldom, so they keep nothing. At shutdown a channel may have many
%% messages left, so it keeps the router for as long as the store stands, and frees it by ending.
-spec with_router(ours | stopping, exchange(), fun((#handle{}) -> [Destination])) -> [Destination].
with_router(Caller, X, Route) ->
    case try {ok, router(Caller, X)} catch _:_ -> none end of
        {ok, Handle} when Caller =:= ours ->
            try Route(Handle) after rabbit_json_job:close(Handle) end;
        {ok, Handle} ->
            Route(Handle);
        %% Only a line of the log is lost.
        none when Caller =:= ours ->
            [];
        %% The message must not be confirmed. A queue that ends here keeps its dead letter.
        none ->
            exit(shutdown)
    end.

-spec router(ours | stopping, exchange()) -> #handle{}.
router(ours, X) ->
    build(X);
router(stopping, #exchange{name = Name} = X) ->
    Version = {X, rabbit_json_store:version()},
    case get({?MODULE, Name}) of
        {Version, Handle} ->
            Handle;
        _ ->
            Handle = build(X),
            _ = [rabbit_json_job:close(Outdated) || {_, Outdated} <- [put({?MODULE, Name}, {Version, Handle})]],
            Handle
    end.

-spec build(exchange()) -> #handle{}.
build(#exchange{name = Name} = X) ->
    {Handle, _Ids} = rabbit_json_mirror:private(X, rabbit_json_store:bindings(Name)),
    Handle.
