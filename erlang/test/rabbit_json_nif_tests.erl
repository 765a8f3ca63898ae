%% The terms that only a broker, and no client library, can hand to the NIF.
-module(rabbit_json_nif_tests).

-include_lib("eunit/include/eunit.hrl").
-include_lib("rabbit_common/include/rabbit_framing.hrl").
-include("../src/rabbit_json_exchange.hrl").

-define(EXCHANGE, {resource, <<"/">>, exchange, <<"x">>}).
-define(QUEUE, {resource, <<"/">>, queue, <<"q">>}).

router(Arguments) ->
    ok = rabbit_json_nif:load("build"),
    Handle = #handle{name = ?EXCHANGE, router = rabbit_json_nif:new(false, 1 bsl 24)},
    [] = rabbit_json_job:update(Handle, [{1, queue, <<"q">>, Arguments}], [], []),
    Handle.

route(#handle{router = Router}, Message) ->
    rabbit_json_nif:route(Router, <<"/">>, undefined, Message).

check(Arguments) ->
    rabbit_json_job:check_binding(#exchange{name = ?EXCHANGE, arguments = []}, Arguments, infinity).

where(Filter) ->
    [{<<"x-json-filters">>, longstr, Filter}].

route(Filter, Body, Properties) ->
    route(router(where(Filter)), {Body, Properties, <<>>}).

every_type_of_header_test_() ->
    [?_assertEqual({[?QUEUE], []},
                   route(<<"{\"$headers\":{\"h\":", Json/binary, "}}">>, [],
                         #'P_basic'{headers = [{<<"h">>, Type, Value}]}))
     || {Type, Value, Json} <- [{decimal, {2, 12345}, <<"123.45">>},
                                {timestamp, 1700000000, <<"1700000000">>},
                                {long, 1 bsl 63, <<"9223372036854775808">>},
                                {byte, -1, <<"-1">>},
                                {float, 1.5, <<"1.5">>},
                                {double, 'NaN', <<"{\"$type\":\"null\"}">>},
                                {binary, <<"a", 255>>, <<"\"a\\ufffd\"">>},
                                {void, undefined, <<"{\"$type\":\"null\"}">>},
                                {array, [{bool, false}, {table, []}], <<"[false,{}]">>}]].

every_property_has_its_own_name_test_() ->
    Fields = lists:zip(lists:seq(2, 15), record_info(fields, 'P_basic')),
    [?_assertEqual({[?QUEUE], []},
                   route(iolist_to_binary(["{\"$properties\":{\"", atom_to_list(Name), "\":\"x\"}}"]), [],
                         setelement(Position, #'P_basic'{}, <<"x">>)))
     || {Position, Name} <- Fields, Name =/= headers, Name =/= cluster_id].

a_character_may_span_fragments_test() ->
    ?assertEqual({[?QUEUE], []},
                 route(<<"{\"a\":\"\\u00e9\"}">>, [<<"{\"a\":\"", 16#c3>>, <<16#a9, "\"}">>], #'P_basic'{})).

a_deep_header_spoils_only_its_own_tests_test() ->
    Nested = fun(Levels) -> lists:foldl(fun(_, Inner) -> {array, [Inner]} end, {long, 1}, lists:seq(1, Levels)) end,
    Route = fun(Header, Levels) ->
                    {Type, Value} = Nested(Levels),
                    route(<<"{\"$headers\":{\"", Header/binary, "\":{\"$ne\":0}}}">>, [],
                          #'P_basic'{headers = [{<<"deep">>, Type, Value}]})
            end,
    ?assertEqual({[?QUEUE], []}, Route(<<"deep">>, 128)),
    ?assertMatch({[], [{errors, 1, 1}, {limit, ?QUEUE, _}]}, Route(<<"deep">>, 129)),
    ?assertEqual({[?QUEUE], []}, Route(<<"other">>, 25_000)).

large_work_is_left_to_a_job_test() ->
    Router = router(where(<<"{\"a\":1}">>)),
    Message = {[<<"{\"a\":1}">>, binary:copy(<<" ">>, 2_000_000)], #'P_basic'{}, <<>>},
    ?assertEqual(long, route(Router, Message)),
    ?assertEqual({[?QUEUE], []}, rabbit_json_job:route(route, Router, undefined, Message)),
    ?assertMatch([{1, {indexed, parts, nil}, {1, 0, _}, {_, _, {0, <<>>}}}], rabbit_json_job:list(Router)).

a_closed_router_never_looks_empty_test() ->
    Router = router(where(<<"[]">>)),
    ok = rabbit_json_job:close(Router),
    ?assertEqual(closed, route(Router, {[], #'P_basic'{}, <<>>})).

a_name_that_is_not_utf8_comes_back_exactly_test() ->
    Router = router(where(<<"{\"a\":1}">>)),
    [] = rabbit_json_job:update(Router, [{2, exchange, <<"K", 246, "ln">>, where(<<"[]">>)}], [1], []),
    ?assertEqual({[{resource, <<"/">>, exchange, <<"K", 246, "ln">>}], [unselected]},
                 route(Router, {[], #'P_basic'{}, <<>>})).

odd_arguments_test() ->
    _ = router([{mqtt_subscription_opts, 1, false, false, 0, undefined} | where(<<"[]">>)]),
    ?assertMatch({error, <<"x-json-filters: it is not UTF-8", _/binary>>, _},
                 check(where(<<"{\"a\":\"K", 246, "ln\"}">>))),
    ?assertMatch({error, <<"x-json-filters: the argument is repeated", _/binary>>, _},
                 check(where(<<"[]">>) ++ where(<<"{\"a\":1}">>))).

%% Each would take several seconds.
slow_router() ->
    Handle = router(where(<<"[]">>)),
    Query = fun(N) -> iolist_to_binary([lists:duplicate(40, "[@,@] | "), "@ == @ && `", integer_to_list(N), "`"]) end,
    [] = rabbit_json_job:update(Handle, [{N, queue, <<"q">>, [{<<"x-json-jmespath">>, longstr, Query(N)}]}
                                         || N <- lists:seq(2, 1000)], [], []),
    Handle.

%% Starts ten publishers, and returns once their jobs are there.
publishers(Handle) ->
    Publish = fun() -> exit(rabbit_json_job:route(route, Handle, undefined, {[<<"1">>], #'P_basic'{}, <<>>})) end,
    Publishers = [spawn_monitor(Publish) || _ <- lists:seq(1, 10)],
    await_jobs(10),
    Publishers.

await_jobs(Count) ->
    case element(1, rabbit_json_nif:usage()) of
        Count -> ok;
        _ -> timer:sleep(5), await_jobs(Count)
    end.

outcomes(Publishers) ->
    await_jobs(0),
    lists:usort([receive {'DOWN', Monitor, _, _, Outcome} -> Outcome end || {_, Monitor} <- Publishers]).

jobs_end_early_test_() ->
    Ends = [{killed, fun(_Handle, Publishers) -> [exit(Pid, kill) || {Pid, _} <- Publishers] end},
            {closed, fun(Handle, _Publishers) -> rabbit_json_job:close(Handle) end},
            {closed, fun(_Handle, _Publishers) -> rabbit_json_nif:stop_jobs() end}],
    [{timeout, 60, fun() ->
                           Handle = slow_router(),
                           Publishers = publishers(Handle),
                           End(Handle, Publishers),
                           ?assertEqual([Outcome], outcomes(Publishers))
                   end}
     || {Outcome, End} <- Ends].
