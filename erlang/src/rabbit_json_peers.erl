%% Calls the other nodes, and waits for each as long as it shows that it lives: it answers, and its
%% replica of the store is as far as ours or is moving. One that does not is given up on, and is not
%% waited for again until it has caught up. So a frozen node costs its wait once.
-module(rabbit_json_peers).

-include("rabbit_json_exchange.hrl").

-export([create_table/0, call/3, await/1, responsive/0]).

-export_type([calls/0]).

%% How long a node may give no sign of life, and how often it is asked for one.
-define(PATIENCE_MS, 2000).
-define(PROBE_MS, 250).

-type position() :: non_neg_integer().
-opaque calls() :: {position(), [{node(), erpc:request_id() | given_up}]}.

%% {Node}, for each that was given up on.
-spec create_table() -> ok.
create_table() ->
    ?MODULE = ets:new(?MODULE, [named_table, public]),
    ok.

%% The function gets this node's position in the store before `Arguments'.
-spec call(module(), atom(), [term()]) -> calls().
call(Module, Function, Arguments) ->
    case peers() of
        [] ->
            {0, []};
        Nodes ->
            Position = rabbit_json_store:position(),
            {Position, [{Node, case is_given_up(Node) of
                                   true -> given_up;
                                   false -> erpc:send_request(Node, Module, Function, [Position | Arguments])
                               end}
                        || Node <- Nodes]}
    end.

%% The other nodes, but for those that were given up on.
-spec responsive() -> [node()].
responsive() ->
    [Node || Node <- peers(), not is_given_up(Node)].

%% A node that has left the cluster may still be connected, and has a store of its own.
-spec peers() -> [node()].
peers() ->
    case nodes() =/= [] andalso try rabbit_nodes:list_members() catch _:_ -> [] end of
        [_ | _] = Members -> [Node || Node <- nodes(), lists:member(Node, Members)];
        _ -> nodes()
    end.

-spec await(calls()) -> ok.
await({Position, Calls}) ->
    lists:foreach(fun({_Node, given_up}) -> rabbit_json_metrics:add_to_node(unawaited_changes, 1);
                     ({Node, Request}) -> await(Node, Request, Position, unknown, now_ms())
                  end, Calls).

-spec await(node(), erpc:request_id(), position(), Last :: position() | unknown, AliveAt :: integer()) -> ok.
await(Node, Request, Position, Last, AliveAt) ->
    %% A call fails on a node that lacks the plugin or has gone down, and neither routes.
    case try erpc:wait_response(Request, ?PROBE_MS) catch _:_ -> failed end of
        no_response ->
            Left = AliveAt + ?PATIENCE_MS - now_ms(),
            case Left > 0 andalso probe(Node, Left) of
                Now when is_integer(Now), Now >= Position orelse Now > Last ->
                    await(Node, Request, Position, Now, now_ms());
                Now when is_integer(Now) ->
                    await(Node, Request, Position, Now, AliveAt);
                absent ->
                    abandon(Request);
                _ ->
                    ok = abandon(Request),
                    give_up(Node, Position)
            end;
        _Answer ->
            ok
    end.

%% Or its answer would come to the caller's mailbox.
-spec abandon(erpc:request_id()) -> ok.
abandon(Request) ->
    _ = try erpc:receive_response(Request, 0) catch _:_ -> none end,
    ok.

-spec probe(node(), non_neg_integer()) -> position() | silent | absent.
probe(Node, Timeout) ->
    try
        true = lists:member(Node, peers()) andalso erpc:call(Node, rabbit_json_status, is_running, [], Timeout),
        erpc:call(Node, rabbit_json_store, position, [], Timeout)
    catch error:{erpc, timeout} -> silent;
          _:_ -> absent
    end.

-spec give_up(node(), position()) -> ok.
give_up(Node, Position) ->
    _ = try ets:insert_new(?MODULE, {Node}) catch error:badarg -> false end andalso
        spawn(fun() ->
                      logger:warning("json exchange: node ~s has shown no sign of life for ~b s. Until it does, clients "
                                     "get their bind-ok and unbind-ok without it", [Node, ?PATIENCE_MS div 1000]),
                      await_return(Node, Position),
                      try ets:delete(?MODULE, Node) catch error:badarg -> true end
              end),
    rabbit_json_metrics:add_to_node(unawaited_changes, 1).

-spec await_return(node(), position()) -> ok.
await_return(Node, Position) ->
    case probe(Node, ?PATIENCE_MS) of
        silent ->
            await_return(Node, Position);
        Now when is_integer(Now), Now < Position ->
            timer:sleep(10),
            await_return(Node, Position);
        Now when is_integer(Now) ->
            logger:info("json exchange: node ~s has caught up, and binds wait for it again", [Node]);
        absent ->
            ok
    end.

-spec is_given_up(node()) -> boolean().
is_given_up(Node) ->
    try ets:member(?MODULE, Node) catch error:badarg -> false end.

-spec now_ms() -> integer().
now_ms() -> erlang:monotonic_time(millisecond).
