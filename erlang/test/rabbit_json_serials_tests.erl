-module(rabbit_json_serials_tests).

-include_lib("eunit/include/eunit.hrl").

seen(Serials) ->
    lists:foldl(fun rabbit_json_serials:see/2, rabbit_json_serials:new(5), Serials).

notices_in_any_order_close_the_gap_test() ->
    ?assert(rabbit_json_serials:has_gap_before(7, seen([7, 5]))),
    ?assertNot(rabbit_json_serials:has_gap_before(8, seen([7, 5, 7, 2, 6]))).

a_notice_is_lost_only_at_the_second_check_test() ->
    {ok, Checked} = rabbit_json_serials:check(7, seen([6])),
    ?assertEqual(behind, rabbit_json_serials:check(7, Checked)),
    ?assertMatch({ok, _}, rabbit_json_serials:check(9, rabbit_json_serials:see(5, Checked))).

a_counter_that_fell_is_noticed_at_once_test() ->
    ?assertEqual(behind, rabbit_json_serials:check(2, seen([]))).
