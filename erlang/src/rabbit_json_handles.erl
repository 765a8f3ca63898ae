%% The table in which publishers find an exchange's router. While it is gone, it reads as empty.
-module(rabbit_json_handles).

-include("rabbit_json_exchange.hrl").

-export([create_table/0, lookup/1, all/0, count/0, publish/1, withdraw/1, set_traced/2]).

-spec create_table() -> ok.
create_table() ->
    ?MODULE = ets:new(?MODULE, [named_table, public, {read_concurrency, true}, {keypos, #handle.name}]),
    ok.

%% A router that is still being built is not here, so that it can never look empty.
-spec lookup(rabbit_exchange:name()) -> [#handle{}].
lookup(Name) ->
    try ets:lookup(?MODULE, Name) catch error:badarg -> [] end.

-spec all() -> [#handle{}].
all() ->
    try ets:tab2list(?MODULE) catch error:badarg -> [] end.

-spec count() -> non_neg_integer() | undefined.
count() ->
    ets:info(?MODULE, size).

-spec publish(#handle{}) -> ok.
publish(Handle) ->
    true = ets:insert(?MODULE, Handle),
    ok.

-spec withdraw(rabbit_exchange:name()) -> ok.
withdraw(Name) ->
    true = ets:delete(?MODULE, Name),
    ok.

-spec set_traced(rabbit_exchange:name(), boolean()) -> ok.
set_traced(Name, IsTraced) ->
    _ = ets:update_element(?MODULE, Name, {#handle.is_traced, IsTraced}),
    ok.
