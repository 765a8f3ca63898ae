-module(rabbit_json_taps_tests).

-include_lib("eunit/include/eunit.hrl").

taps_test_() ->
    {setup,
     fun() -> ok = rabbit_json_handles:create_table(), rabbit_json_taps:create_tables() end,
     [{timeout, 60, fun of_many_at_once_just_two_open/0}, fun each_user_and_vhost_has_its_own_two/0,
      fun a_dead_reader_gives_up_its_tap/0]}.

open(VHost, Exchange, User, Reader) ->
    rabbit_json_taps:open({resource, VHost, exchange, Exchange}, User, Reader, 0).

of_many_at_once_just_two_open() ->
    Test = self(),
    Round = fun(_) ->
                    Open = fun(N) -> Test ! {self(), open(<<"/">>, <<N>>, <<"eager">>, Test)} end,
                    Openers = [spawn_link(fun() -> receive go -> Open(N) end end) || N <- lists:seq(1, 50)],
                    _ = [Opener ! go || Opener <- Openers],
                    Answers = [receive {Opener, Answer} -> Answer end || Opener <- Openers],
                    length([rabbit_json_taps:close(Tap) || {ok, Tap} <- Answers])
            end,
    ?assertEqual([2], lists:usort(lists:map(Round, lists:seq(1, 1000)))).

each_user_and_vhost_has_its_own_two() ->
    ?assertMatch([{ok, _}, {ok, _}, {full, 2}, {ok, _}, {ok, _}],
                 [open(VHost, <<"x">>, User, self())
                  || {VHost, User} <- lists:duplicate(3, {<<"a">>, <<"ann">>}) ++ [{<<"a">>, <<"bob">>}, {<<"b">>, <<"ann">>}]]).

a_dead_reader_gives_up_its_tap() ->
    {Reader, Monitor} = spawn_monitor(fun() -> receive stop -> ok end end),
    Open = fun(Pid) -> open(<<"/">>, <<"x">>, <<"gone">>, Pid) end,
    ?assertMatch([{ok, _}, {ok, _}, {full, 2}], lists:map(Open, [Reader, self(), self()])),
    Reader ! stop,
    receive {'DOWN', Monitor, process, _, _} -> ok end,
    ?assertMatch([{ok, _}, {full, 2}], lists:map(Open, [self(), self()])).
