%% One node's part of a trace: explains the messages that a tap gives it, and counts like findings.
-module(rabbit_json_tracer).

-include("rabbit_json_exchange.hrl").

-export([trace/4, merge/2]).

-export_type([question/0, tally/0]).

-define(RENEW_MS, 250).
%% For the messages that still wait when the time is up.
-define(GRACE_MS, 2000).
%% The reader works for one part in so many of the time, once it has had a head start.
-define(DUTY, 4).
-define(HEAD_START_US, 200_000).
-define(MOST_FINDINGS, 100).

-type question() :: #{user := rabbit_types:username(), destination := binary() | all, condition := rabbit_types:binding() | none}.
-type finding() :: {Summary :: binary(), Example :: binary() | nil}.
-type finder() :: fun((rabbit_json_taps:sample()) -> {Selected :: 0..1, [finding()]}).
%% Of the `examined' messages, the `selected' met the condition. Those of which it cannot tell have a finding too.
-type tally() :: #{published := integer(), examined | selected := non_neg_integer(),
                   findings := #{Summary :: binary() => {pos_integer(), Example :: binary() | nil}}}.

%% Ends early if `Lease' does. The reader is a process of its own, so that no message can make the answer late.
-spec trace(rabbit_types:exchange(), question(), Milliseconds :: pos_integer(), Lease :: pid()) ->
          {ok, tally()} | {error, binary()}.
trace(#exchange{name = Name} = X, Question, Milliseconds, Lease) ->
    _ = process_flag(trap_exit, true),
    _ = monitor(process, Lease),
    _ = rabbit_json_owner:await(Name),
    {Tracer, Until} = {self(), now_ms() + Milliseconds},
    Reader = spawn_link(fun() -> read(Tracer, finder(X, Question), Until, now_us() - ?HEAD_START_US * ?DUTY) end),
    try rabbit_json_taps:open(Name, maps:get(user, Question), Reader, Until) of
        {ok, Tap} ->
            Empty = #{published => 0, examined => 0, selected => 0, findings => #{}},
            Tally = try collect(Tap, Until, fun rabbit_json_taps:renew/1, Empty)
                    after rabbit_json_taps:close(Tap)
                    end,
            Reader ! finish,
            {ok, (collect(Tap, now_ms() + ?GRACE_MS, fun(_) -> ok end, Tally))#{published := rabbit_json_taps:offered(Tap)}};
        {full, Most} ->
            {error, rabbit_json_text:format("you have ~b traces running in this vhost already", [Most])}
    after
        exit(Reader, kill)
    end.

-spec collect(rabbit_json_taps:t(), Until :: integer(), fun((rabbit_json_taps:t()) -> ok), tally()) -> tally().
collect(Tap, Until, Renew, Tally) ->
    case Until - now_ms() of
        Left when Left =< 0 ->
            Tally;
        Left ->
            ok = Renew(Tap),
            receive
                {examined, Bytes, {Selected, Found}} ->
                    ok = rabbit_json_taps:release(Tap, Bytes),
                    Findings = maps:from_list([{Summary, {1, Example}} || {Summary, Example} <- Found]),
                    One = #{published => 0, examined => 1, selected => Selected, findings => Findings},
                    collect(Tap, Until, Renew, merge(Tally, One));
                {'EXIT', _Reader, normal} -> Tally;
                {'EXIT', _Reader, Reason} -> exit(Reason);
                {'DOWN', _, process, _Lease, _} -> exit(normal)
            after min(Left, ?RENEW_MS) -> collect(Tap, Until, Renew, Tally)
            end
    end.

%% `Rested' is the time from which it may work again.
-spec read(pid(), finder(), Until :: integer(), Rested :: integer()) -> ok.
read(Tracer, Find, Until, Rested) ->
    receive
        {sample, Bytes, Sample} ->
            {Worked, Found} = timer:tc(Find, [Sample]),
            Tracer ! {examined, Bytes, Found},
            Next = max(Rested, now_us() - ?HEAD_START_US * ?DUTY) + Worked * ?DUTY,
            timer:sleep(max(0, min((Next - now_us()) div 1000, Until - now_ms()))),
            read(Tracer, Find, Until, Next);
        finish ->
            ok
    end.

-spec finder(rabbit_types:exchange(), question()) -> finder().
finder(#exchange{name = Name} = Traced, #{destination := Destination, condition := Condition}) ->
    Passes = gate(Traced, Condition),
    fun({Message, Verdicts}) ->
            Limit = rabbit_json_limits:work(case rabbit_json_store:exchange(Name) of {ok, X} -> X; not_found -> Traced end),
            Passed = Passes(Limit, Message),
            {if Passed -> 1; true -> 0 end,
             [Finding || Passed =/= false, Handle <- rabbit_json_handles:lookup(Name),
                         {_, _} = Finding <- [rabbit_json_job:find(Handle, Limit, Message, Destination, Verdicts)]]}
    end.

-spec gate(rabbit_types:exchange(), rabbit_types:binding() | none) ->
          fun((rabbit_json_limits:work(), rabbit_json_message:t()) -> boolean() | unknown).
gate(_X, none) ->
    fun(_Limit, _Message) -> true end;
gate(X, Condition) ->
    %% Without its arguments, so that no audience narrows the condition.
    {Gate, _} = rabbit_json_mirror:private(X#exchange{arguments = []}, [Condition]),
    fun(Limit, Message) -> passes(rabbit_json_job:rehearse(Gate, Limit, Message)) end.

%% A message of which the condition cannot tell may be the one that is sought.
-spec passes(rabbit_json_nif:routed() | closed) -> boolean() | unknown.
passes({[], Notes}) -> (lists:member(unreadable, Notes) orelse lists:keymember(limit, 1, Notes)) andalso unknown;
passes(_Matched) -> true.

-spec merge(tally(), tally()) -> tally().
merge(#{findings := Known} = Sum, #{findings := More} = Tally) ->
    Add = fun(Summary, {Count, Example}, Findings) ->
                  Key = if is_map_key(Summary, Findings); map_size(Findings) < ?MOST_FINDINGS -> Summary;
                           true -> <<"had yet other outcomes">>
                        end,
                  maps:update_with(Key, fun({Before, First}) -> {Before + Count, First} end, {Count, Example}, Findings)
          end,
    Both = fun(Key) -> maps:get(Key, Sum) + maps:get(Key, Tally) end,
    #{published => Both(published), examined => Both(examined), selected => Both(selected),
      findings => maps:fold(Add, Known, More)}.

-spec now_ms() -> integer().
now_ms() -> erlang:monotonic_time(millisecond).

-spec now_us() -> integer().
now_us() -> erlang:monotonic_time(microsecond).
