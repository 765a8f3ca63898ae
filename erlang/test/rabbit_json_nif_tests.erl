%% The terms that only a broker, and no client library, can hand to the NIF.
-module(rabbit_json_nif_tests).

-include_lib("eunit/include/eunit.hrl").
-include_lib("rabbit_common/include/rabbit_framing.hrl").

-define(QUEUE, {resource, <<"/">>, queue, <<"q">>}).

router(Arguments) ->
    ok = rabbit_json_nif:load("build"),
    Router = rabbit_json_nif:new([], 1 bsl 24),
    [] = rabbit_json_nif:update(Router, [{1, queue, <<"q">>, Arguments}], []),
    Router.

where(Filter) ->
    [{<<"x-json-filters">>, longstr, Filter}].

route(Filter, Body, Properties) ->
    rabbit_json_nif:route(router(where(Filter)), <<"/">>, {Body, Properties, <<>>}).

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
    ?assertMatch({[], [{errors, 1}, {limit, ?QUEUE, _}]}, Route(<<"deep">>, 129)),
    ?assertEqual({[?QUEUE], []}, Route(<<"other">>, 25_000)).

large_work_is_left_to_a_dirty_scheduler_test() ->
    Router = router(where(<<"{\"a\":1}">>)),
    Message = {[<<"{\"a\":1}">>, binary:copy(<<" ">>, 1_000_000)], #'P_basic'{}, <<>>},
    ?assertEqual(dirty, rabbit_json_nif:route(Router, <<"/">>, Message)),
    ?assertEqual({[?QUEUE], []}, rabbit_json_nif:route_dirty(Router, <<"/">>, Message, true)),
    ?assertEqual([{1, indexed, 1, 0, nil}], rabbit_json_nif:list(Router)).

a_closed_router_never_looks_empty_test() ->
    Router = router(where(<<"[]">>)),
    ok = rabbit_json_nif:close(Router),
    ?assertEqual(closed, rabbit_json_nif:route(Router, <<"/">>, {[], #'P_basic'{}, <<>>})).

a_name_that_is_not_utf8_comes_back_exactly_test() ->
    Router = router(where(<<"{\"a\":1}">>)),
    [] = rabbit_json_nif:update(Router, [{2, exchange, <<"K", 246, "ln">>, where(<<"[]">>)}], [1]),
    ?assertEqual({[{resource, <<"/">>, exchange, <<"K", 246, "ln">>}], []},
                 rabbit_json_nif:route(Router, <<"/">>, {[], #'P_basic'{}, <<>>})).

odd_arguments_test() ->
    _ = router([{mqtt_subscription_opts, 1, false, false, 0, undefined} | where(<<"[]">>)]),
    ?assertMatch({error, <<"x-json-filters: it is not UTF-8", _/binary>>, _},
                 rabbit_json_nif:check_binding(where(<<"{\"a\":\"K", 246, "ln\"}">>), [])),
    ?assertMatch({error, <<"x-json-filters: the argument is repeated", _/binary>>, _},
                 rabbit_json_nif:check_binding(where(<<"[]">>) ++ where(<<"{\"a\":1}">>), [])).
