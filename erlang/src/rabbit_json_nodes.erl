%% Puts an operator's question to each running node.
-module(rabbit_json_nodes).

-export([ask/2, patience/1, problems/1, left_out/1]).
%% Called on each node.
-export([answer/1]).

-import(rabbit_json_text, [format/2]).

-define(LONGEST_WAIT_MS, 60_000).

-type call() :: {module(), atom(), [term()]}.
%% The call gives one of the first two. `absent' is of a node without this plugin.
-type answer() :: {ok, term()} | {error, binary() | [binary()]} | absent.

-spec ask(call(), Wait :: non_neg_integer()) -> [{node(), answer()}].
ask(Call, Wait) ->
    Nodes = rabbit_nodes:list_running(),
    Answer = fun({ok, Given}) -> Given;
                ({error, {exception, undef, [{?MODULE, answer, _, _} | _]}}) -> absent;
                ({error, {erpc, timeout}}) -> {error, format("it did not answer within ~b ms", [Wait])};
                ({error, {erpc, noconnection}}) -> {error, <<"it cannot be reached">>};
                ({Class, Reason}) -> {error, format("it failed: ~0tP", [{Class, Reason}, 8])}
             end,
    lists:zip(Nodes, lists:map(Answer, erpc:multicall(Nodes, ?MODULE, answer, [Call], Wait))).

-spec answer(call()) -> answer().
answer({Module, Function, Arguments}) ->
    case rabbit_json_status:is_running() of
        true -> apply(Module, Function, Arguments);
        false -> absent
    end.

%% The nodes get less than the caller's own timeout, so that a late one can be named.
-spec patience(timeout()) -> non_neg_integer().
patience(Timeout) ->
    min(Timeout, ?LONGEST_WAIT_MS * 4 div 3) * 3 div 4.

%% A sentence for each, with its node.
-spec problems([{node(), answer()}]) -> [binary()].
problems(Answers) ->
    Sentences = fun({ok, _}) -> [];
                   ({error, Problems}) -> lists:flatten([Problems]);
                   (absent) -> [<<"the json exchange plugin is not running, or is of an older release">>]
                end,
    [format("~s: ~ts", [Node, Sentence]) || {Node, Answer} <- Answers, Sentence <- Sentences(Answer)].

%% The members of the cluster that gave no result.
-spec left_out([{node(), answer()}]) -> [node()].
left_out(Answers) ->
    rabbit_nodes:list_members() -- [Node || {Node, {ok, _}} <- Answers].
