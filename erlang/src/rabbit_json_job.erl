%% The native work that may be long. It runs on the library's own threads, charged to an exchange,
%% while the caller waits here. It ends early if the caller dies, the router is closed or the
%% plugin is disabled.
-module(rabbit_json_job).

-include("rabbit_json_exchange.hrl").

-export([check_exchange/2, check_binding/3, forget_pending/0, update/4, close/1, list/1, warnings/2]).
-export([route/4, rehearse/3, explain/5, find/5, diagnose/2]).

-export_type([mark/0, warnings/0, listed/0, time/0, verdicts/0]).

%% A message that is routed within this time is delivered even if its publisher has gone.
-define(PATIENCE_MS, 1000).

-type arguments() :: rabbit_framing:amqp_table().
-type message() :: rabbit_json_message:t().
-type work_limit() :: rabbit_json_limits:work().
-type id() :: rabbit_json_nif:id().
%% Printable ASCII that fits an AMQP error, and the same in parts, as JSON.
-type refusal() :: {error, Brief :: binary(), Details :: binary()}.
%% Each as JSON.
-type warnings() :: [binary()].
-type mark() :: {id(), IsSuspect :: boolean()}.
%% Seconds since 1970, or 0 for never.
-type time() :: non_neg_integer().
-type listed() :: {id(), rabbit_json_nif:status(),
                   {Matches :: non_neg_integer(), Errors :: non_neg_integer(), WorkUs :: non_neg_integer()},
                   {CountingSince :: time(), LastMatch :: time(), LastError :: {time(), Cause :: binary()}}}.
%% What custom filters said.
-type verdicts() :: [{id(), boolean() | failed}].
%% The bindings to explain: those of a destination, one, or all.
-type subject() :: binary() | id() | all.
-type reply() :: {ok, term()} | {error, atom()} | cancelled.

-spec check_exchange(rabbit_exchange:name(), arguments()) -> {ok, Audiences :: boolean()} | refusal().
check_exchange(Name, Arguments) ->
    run(Name, {check_exchange, Arguments}).

%% `full': the node's filters take `MostMemory' already, and nothing was compiled.
-spec check_binding(rabbit_types:exchange(), arguments(), MostMemory :: pos_integer() | infinity) ->
          {ok, rabbit_json_nif:custom() | none, warnings()} | refusal() | full.
check_binding(#exchange{name = Name, arguments = OfExchange}, Arguments, MostMemory) ->
    run(Name, {check_binding, Arguments, OfExchange, MostMemory}).

%% Frees the filters that were checked a while ago, and never bound. It is no exchange's work.
-spec forget_pending() -> ok.
forget_pending() ->
    case rabbit_json_nif:has_pending() of
        true -> run(rabbit_misc:r(<<>>, exchange, <<>>), {forget, stale}, ok);
        false -> ok
    end.

%% Publishers see all the changes at once.
-spec update(#handle{}, Bind :: [{id(), queue | exchange, binary(), arguments()}], Unbind :: [id()], [mark()]) ->
          [{id(), rabbit_json_nif:role()}].
update(#handle{name = Name, router = Router}, Bind, Unbind, Marks) ->
    run(Name, {update, Router, Bind, Unbind, Marks}).

%% Ends the router's jobs, and frees it here, not in whichever publisher holds the last reference.
-spec close(#handle{}) -> ok.
close(#handle{name = Name, router = Router}) ->
    %% It fails only on a router that a panic has spoiled, or while the plugin stops. Either is freed with its last reference.
    try run(Name, {close, Router}) catch error:_ -> ok end.

-spec list(#handle{}) -> [listed()].
list(#handle{name = Name, router = Router}) ->
    run(Name, {list, Router}, []).

%% Those of each binding.
-spec warnings(rabbit_exchange:name(), [arguments()]) -> [warnings()].
warnings(Name, Bindings) ->
    run(Name, {warnings, Bindings}).

%% `{abandoned, Reason}': the caller's client is gone, and the caller should exit with that reason.
%% `reroute' is for a message that the bindings have counted already.
-spec route(route | reroute, #handle{}, work_limit(), message()) ->
          rabbit_json_nif:routed() | closed | {abandoned, term()}.
route(Request, #handle{name = #resource{virtual_host = VHost} = Name, router = Router}, WorkLimit, Message) ->
    Reference = make_ref(),
    ok = rabbit_json_nif:start(Reference, Name, {Request, Router, VHost, WorkLimit, Message}),
    receive {Reference, Reply} -> answer(Reply, closed)
    after ?PATIENCE_MS -> await_while_connected(Reference)
    end.

%% Routes, but moves no counter.
-spec rehearse(#handle{}, work_limit(), message()) -> rabbit_json_nif:routed() | closed.
rehearse(#handle{name = #resource{virtual_host = VHost} = Name, router = Router}, WorkLimit, Message) ->
    run(Name, {rehearse, Router, VHost, WorkLimit, Message}, closed).

-spec explain(#handle{}, work_limit(), message(), subject(), verdicts()) -> {Json :: binary(), Text :: binary()} | closed.
explain(#handle{name = Name, router = Router}, WorkLimit, Message, Subject, Verdicts) ->
    run(Name, {explain, Router, WorkLimit, Message, Subject, Verdicts}, closed).

%% An explanation in brief. Like messages have the same summary.
-spec find(#handle{}, work_limit(), message(), subject(), verdicts()) ->
          {Summary :: binary(), Example :: binary() | nil} | closed.
find(#handle{name = Name, router = Router}, WorkLimit, Message, Subject, Verdicts) ->
    run(Name, {find, Router, WorkLimit, Message, Subject, Verdicts}, closed).

%% Why the body is unreadable.
-spec diagnose(#handle{}, message()) -> binary().
diagnose(#handle{name = Name, router = Router}, Message) ->
    run(Name, {diagnose, Router, Message}).

-spec run(rabbit_exchange:name(), tuple()) -> term().
run(Name, Request) ->
    case run(Name, Request, cancelled) of
        cancelled -> error(cancelled);
        Answer -> Answer
    end.

%% The reference is made here, which lets the receive skip the messages that came before.
-spec run(rabbit_exchange:name(), tuple(), IfCancelled :: term()) -> term().
run(Name, Request, IfCancelled) ->
    Reference = make_ref(),
    ok = rabbit_json_nif:start(Reference, Name, Request),
    receive {Reference, Reply} -> answer(Reply, IfCancelled) end.

-spec answer(reply(), IfCancelled :: term()) -> term().
answer({ok, Answer}, _IfCancelled) -> Answer;
answer({error, Reason}, _IfCancelled) -> error(Reason);
answer(cancelled, IfCancelled) -> IfCancelled.

%% A channel outlives its connection until it reads its supervisor's signal, or is killed a minute
%% later. Other callers never give up: a queue that did would lose a dead letter.
-spec await_while_connected(reference()) -> rabbit_json_nif:routed() | closed | {abandoned, term()}.
await_while_connected(Reference) ->
    {Supervisor, Reason} =
        case {proc_lib:translate_initial_call(self()), get('$ancestors')} of
            {{rabbit_channel, _, _}, [Parent | _]} ->
                {Parent, rabbit_misc:amqp_error(connection_forced, "closed while a message was routed", [], none)};
            {{rabbit_amqp_session, _, _}, [Parent | _]} ->
                {Parent, normal};
            _ ->
                {none, none}
        end,
    receive
        {Reference, Reply} -> answer(Reply, closed);
        {'EXIT', Supervisor, _} -> {abandoned, Reason}
    end.
