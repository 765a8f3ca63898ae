%% The limits that operators set: two for the node, and a policy for an exchange.
-module(rabbit_json_limits).
-behaviour(rabbit_policy_validator).
-behaviour(rabbit_policy_merge_strategy).

-include("rabbit_json_exchange.hrl").

-export([body_size/0, filter_memory/0, work/1]).
-export([register/0, unregister/0, validate_policy/1, merge_policy_value/3]).

-export_type([work/0]).

-define(POLICY, <<"json-work-limit">>).
-define(MOST_WORK_MS, 1000).
-define(POLICY_ROLES, [policy_validator, operator_policy_validator, policy_merge_strategy]).
-define(LEAST_FILTER_MEMORY, 32_000_000).

%% Nominal milliseconds for one binding on one message.
-type work() :: pos_integer() | undefined.

-spec body_size() -> pos_integer().
body_size() ->
    {ok, OfBroker} = application:get_env(rabbit, max_message_size),
    application:get_env(?APP, max_body_size, OfBroker).

%% Bytes of all the node's filters and indexes, past which it refuses new binds.
-spec filter_memory() -> pos_integer().
filter_memory() ->
    case application:get_env(?APP, max_filter_memory) of
        {ok, Bytes} -> Bytes;
        undefined -> max(?LEAST_FILTER_MEMORY, watermark() div 5)
    end.

-spec watermark() -> non_neg_integer().
watermark() ->
    case vm_memory_monitor:get_memory_limit() of
        %% This is how operators block publishers. It says nothing of the memory that there is.
        0 -> vm_memory_monitor:get_total_memory() * 2 div 5;
        Bytes -> Bytes
    end.

-spec work(rabbit_types:exchange()) -> work().
work(X) ->
    rabbit_policy:get(?POLICY, X).

-spec register() -> ok.
register() ->
    lists:foreach(fun(Role) -> ok = rabbit_registry:register(Role, ?POLICY, ?MODULE) end, ?POLICY_ROLES).

-spec unregister() -> ok.
unregister() ->
    lists:foreach(fun(Role) -> ok = rabbit_registry:unregister(Role, ?POLICY) end, ?POLICY_ROLES).

-spec validate_policy([{binary(), term()}]) -> ok | {error, string(), [term()]}.
validate_policy([{?POLICY, Ms}]) when is_integer(Ms), Ms >= 1, Ms =< ?MOST_WORK_MS ->
    ok;
validate_policy([{?POLICY, Other}]) ->
    {error, "~s must be a whole number of milliseconds from 1 to ~b, not ~0tp", [?POLICY, ?MOST_WORK_MS, Other]}.

-spec merge_policy_value(binary(), pos_integer(), pos_integer()) -> pos_integer().
merge_policy_value(?POLICY, OfPolicy, OfOperator) ->
    min(OfPolicy, OfOperator).
