-module(rabbit_json_series_tests).

-include_lib("eunit/include/eunit.hrl").

caveats_test_() ->
    Topics = fun(Version, IsKhepri) ->
                     [Topic || Caveat <- rabbit_json_series:caveats(Version, IsKhepri),
                               Topic <- ["newer than", "flood"], string:find(Caveat, Topic) =/= nomatch]
             end,
    [?_assertEqual(Expected, Topics(Version, IsKhepri))
     || {Version, IsKhepri, Expected} <- [{"3.13.7", false, []},
                                          {"3.13.7", true, ["flood"]},
                                          {"4.2.2", true, ["flood"]},
                                          {"4.2.3", true, []},
                                          {"4.2.10", true, []},
                                          {"4.3.12+1.gabc", true, []},
                                          {"4.4.0-rc.1", true, ["newer than"]},
                                          {"4.10.0", true, ["newer than"]}]].
