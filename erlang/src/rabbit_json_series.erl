%% What an operator should know about the plugin on this release of the broker.
-module(rabbit_json_series).

-export([caveats/2]).

-define(NEWEST_TESTED, [4, 3]).

-spec caveats(Version :: string(), IsKhepri :: boolean()) -> [string()].
caveats(Version, IsKhepri) ->
    Numbers = [Number || Part <- lists:sublist(string:lexemes(Version, "."), 3),
                         {Number, _Suffix} <- [string:to_integer(Part)], is_integer(Number)],
    [rabbit_misc:format("RabbitMQ ~s is newer than any series that this plugin was tested on, the last being ~b.~b. "
                        "Look for a newer release of the plugin", [Version | ?NEWEST_TESTED])
     || lists:sublist(Numbers, 2) > ?NEWEST_TESTED]
        ++ [rabbit_misc:format("on RabbitMQ ~s with Khepri, many unbinds at once from one json exchange flood the "
                               "metadata store. Upgrade to 4.2.3 or later, which has the broker's fix", [Version])
            || IsKhepri, Numbers < [4, 2, 3]].
