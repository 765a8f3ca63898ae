%% Explains an exchange's live messages on all nodes for a while, and sums them up.
-module(rabbit_json_trace).

-include("rabbit_json_exchange.hrl").

-export([trace/3]).

-import(rabbit_json_text, [format/2, plain/1]).

%% What a node may take beyond the trace itself.
-define(SLACK_MS, 10_000).

-type options() :: #{seconds := pos_integer(), destination => binary(), 'when' => binary(), user => rabbit_types:username()}.

%% The answer is JSON terms, and text for a terminal. The trace ends if `Caller' does.
-spec trace(rabbit_exchange:name(), options(), Caller :: pid()) -> {ok, {map(), binary()}} | {error, binary()}.
trace(Name, #{seconds := Seconds} = Options, Caller) ->
    case condition(rabbit_json_inspect:exchange(Name), Options) of
        {ok, X, Condition} ->
            Question = #{destination => maps:get(destination, Options, all), condition => Condition,
                         user => maps:get(user, Options, ?INTERNAL_USER)},
            Lease = lease([Caller, self()]),
            Answers = rabbit_json_nodes:ask({rabbit_json_tracer, trace, [X, Question, Seconds * 1000, Lease]},
                                            Seconds * 1000 + ?SLACK_MS),
            exit(Lease, kill),
            report(Name, Options, [Tally || {_, {ok, Tally}} <- Answers], rabbit_json_nodes:problems(Answers));
        {error, _} = Error ->
            Error
    end.

-spec condition({ok, rabbit_types:exchange()} | {error, binary()}, options()) ->
          {ok, rabbit_types:exchange(), rabbit_types:binding() | none} | {error, binary()}.
condition({ok, #exchange{name = Name} = X}, #{'when' := Filter}) ->
    Binding = #binding{source = Name, key = <<>>, destination = rabbit_misc:r(Name, queue, <<>>),
                       args = [{<<"x-json-filters">>, longstr, Filter}]},
    %% A node whose filter memory is full is no reason not to trace.
    case rabbit_json_job:check_binding(X, Binding#binding.args, infinity) of
        {ok, _, _} -> {ok, X, Binding};
        {error, <<"x-json-filters", Cause/binary>>, _} -> {error, <<"the trace's filter", Cause/binary>>};
        {error, Brief, _} -> {error, Brief}
    end;
condition({ok, X}, _Options) ->
    {ok, X, none};
condition(Error, _Options) ->
    Error.

%% A process that lives as long as all of these do. Other nodes may have no connection to the caller's.
-spec lease([pid()]) -> pid().
lease(Holders) ->
    spawn(fun() ->
                  _ = [monitor(process, Holder) || Holder <- Holders],
                  receive {'DOWN', _, process, _, _} -> ok end
          end).

-spec report(rabbit_exchange:name(), options(), [rabbit_json_tracer:tally()], [binary()]) ->
          {ok, {map(), binary()}} | {error, binary()}.
report(_Name, _Options, [], Problems) ->
    {error, rabbit_json_text:lines(Problems)};
report(Name, #{seconds := Seconds} = Options, [First | Others] = Tallies, Problems) ->
    #{published := Published, examined := Examined, selected := Selected, findings := Found} =
        lists:foldl(fun rabbit_json_tracer:merge/2, First, Others),
    Findings = lists:sort([{-Count, Summary, Example} || {Summary, {Count, Example}} <- maps:to_list(Found)]),
    Heading = [format("~s reached the exchange in ~b s, on ~s",
                      [count(Published, "message"), Seconds, count(length(Tallies), "node")]),
               [format("; ~b of them were sampled", [Examined]) || Examined < Published],
               [format("; the trace's filter selected ~b", [Selected]) || is_map_key('when', Options), Published > 0]],
    Notes = [Note || #{destination := Destination} <- [Options], Note <- rabbit_json_inspect:unbound(Name, Destination)]
        ++ [<<"not traced: ", Problem/binary>> || Problem <- Problems],
    Lines = [[integer_to_binary(-Negated), " ", plain(Summary),
              [["\n    such as ", plain(Example)] || Example =/= nil]]
             || {Negated, Summary, Example} <- Findings],
    {ok, {#{heading => iolist_to_binary(Heading), published => Published, sampled => Examined, notes => Notes,
            nodes => length(Tallies),
            findings => [#{count => -Negated, summary => Summary, example => if Example =:= nil -> null; true -> Example end}
                         || {Negated, Summary, Example} <- Findings]},
          rabbit_json_text:lines([Heading | Lines ++ Notes])}}.

-spec count(integer(), string()) -> binary().
count(Number, Noun) ->
    format("~b ~s~s", [Number, Noun, ["s" || Number =/= 1]]).
