%% Holds the tables, the sweeper and one owner for each exchange.
-module(rabbit_json_sup).
-behaviour(supervisor).

-export([start_link/0, owner/1, can_be_awaited/0]).
-export([init/1]).

-spec start_link() -> supervisor:startlink_ret().
start_link() ->
    supervisor:start_link({local, ?MODULE}, ?MODULE, []).

%% The owner of an exchange, started if need be. Owners are temporary: were they restarted from
%% here, one that kept failing would in the end take the broker down. The sweeper replaces them.
-spec owner(rabbit_exchange:name()) -> pid().
owner(Name) ->
    Child = #{id => Name, start => {rabbit_json_owner, start_link, [Name]}, restart => temporary},
    case supervisor:start_child(?MODULE, Child) of
        {ok, Owner} -> Owner;
        {error, {already_started, Owner}} -> Owner
    end.

%% Whether the caller can wait for an owner. At shutdown, a plugin that was enabled at run time stops
%% before channels and queues do. And our own processes publish when the broker logs to an exchange.
-spec can_be_awaited() -> boolean().
can_be_awaited() ->
    Ancestors = case get('$ancestors') of undefined -> []; Known -> Known end,
    whereis(rabbit_json_sup_sup) =/= undefined andalso not lists:member(rabbit_json_sup_sup, Ancestors).

-spec init([]) -> {ok, {supervisor:sup_flags(), [supervisor:child_spec()]}}.
init([]) ->
    ok = rabbit_json_handles:create(),
    Sweeper = #{id => sweeper, start => {rabbit_json_sweeper, start_link, []}},
    {ok, {#{intensity => 100, period => 1}, [Sweeper]}}.
