%% An example of a custom filter. It takes a stable share of messages, by their message_id:
%%
%%     x-json-custom: {"name": "sample", "args": {"percent": 10}}
-module(rabbit_json_sample_filter).
-behaviour(rabbit_json_filter).

-export([compile/1, matches/2]).

-rabbit_boot_step({?MODULE,
                   [{description, "json exchange filter: sample"},
                    {mfa, {rabbit_json_filter, register, [<<"sample">>, ?MODULE]}},
                    {cleanup, {rabbit_json_filter, unregister, [<<"sample">>]}},
                    {requires, rabbit_registry},
                    {enables, kernel_ready}]}).

-spec compile(term()) -> {ok, 0..100} | {error, iodata()}.
compile(#{<<"percent">> := Percent}) when is_integer(Percent), Percent >= 0, Percent =< 100 ->
    {ok, Percent};
compile(_Args) ->
    {error, "write {\"percent\": 0 to 100}"}.

%% A message without an id crashes this. That is no match, and a fault that `x-json-faults' catches.
-spec matches(0..100, rabbit_json_filter:message()) -> boolean().
matches(Percent, #{properties := #{message_id := Id}}) ->
    erlang:phash2(Id, 100) < Percent.
