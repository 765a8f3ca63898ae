%% None of OTP's own headers: the official image has deleted them.
-include_lib("rabbit_common/include/rabbit.hrl").

-define(APP, rabbitmq_json_exchange).
-define(TYPE, json).

%% How to reach the router of one exchange on this node.
%% Publishers copy it out of ETS for each message, so it stays small.
-record(handle, {name :: rabbit_exchange:name(),
                 router :: rabbit_json_nif:router(),
                 metrics :: rabbit_json_metrics:t(),
                 owner :: pid(),
                 is_traced = false :: boolean()}).
