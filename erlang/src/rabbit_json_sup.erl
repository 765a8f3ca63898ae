%% Holds the ETS tables, so that they outlive an owner; the watchdog; and each exchange's owner.
-module(rabbit_json_sup).
-behaviour(supervisor).

-export([start_link/0, owner/1]).
-export([init/1]).

-spec start_link() -> supervisor:startlink_ret().
start_link() ->
    supervisor:start_link({local, ?MODULE}, ?MODULE, []).

%% The owner of an exchange, started if need be. Owners are temporary: were they restarted from
%% here, one that kept failing would in the end take the broker down. The watchdog replaces them.
-spec owner(rabbit_exchange:name()) -> pid().
owner(Name) ->
    Child = #{id => Name, start => {rabbit_json_owner, start_link, [Name]}, restart => temporary},
    case supervisor:start_child(?MODULE, Child) of
        {ok, Owner} -> Owner;
        {error, {already_started, Owner}} -> Owner
    end.

-spec init([]) -> {ok, {supervisor:sup_flags(), [supervisor:child_spec()]}}.
init([]) ->
    ok = rabbit_json_handles:create_table(),
    ok = rabbit_json_faults:create_table(),
    ok = rabbit_json_custom:create_table(),
    ok = rabbit_json_suspects:create_table(),
    ok = rabbit_json_peers:create_table(),
    ok = rabbit_json_releases:create_table(),
    ok = rabbit_json_taps:create_tables(),
    Rounds = [#{id => Round, start => {rabbit_json_watchdog, start_link, [Round]}}
              || Round <- [serials, suspects, sweep]],
    {ok, {#{intensity => 100, period => 1}, Rounds}}.
