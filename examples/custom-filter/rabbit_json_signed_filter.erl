%% An example of a custom filter. It takes a message if its header `x-signature' holds the Ed25519
%% signature of its body by a given key. The key and the signature are in base64.
%%
%%     x-json-custom: {"name": "signed", "args": {"public_key": "..."}}
-module(rabbit_json_signed_filter).
-behaviour(rabbit_json_filter).

-export([compile/1, matches/2]).

-rabbit_boot_step({?MODULE,
                   [{description, "json exchange filter: signed"},
                    {mfa, {rabbit_json_filter, register, [<<"signed">>, ?MODULE]}},
                    {cleanup, {rabbit_json_filter, unregister, [<<"signed">>]}},
                    {requires, rabbit_registry},
                    {enables, kernel_ready}]}).

-spec compile(term()) -> {ok, Key :: binary()} | {error, iodata()}.
compile(Args) ->
    try
        <<_:32/binary>> = Key = base64:decode(maps:get(<<"public_key">>, Args)),
        {ok, Key}
    catch error:_ -> {error, "write {\"public_key\": 32 bytes in base64}"}
    end.

%% A message without a signature crashes this. That is no match, and a fault that `x-json-faults' catches.
-spec matches(Key :: binary(), rabbit_json_filter:message()) -> boolean().
matches(Key, #{body := Body, headers := Headers}) ->
    {_, longstr, Signature} = lists:keyfind(<<"x-signature">>, 1, Headers),
    crypto:verify(eddsa, none, Body, base64:decode(Signature), [Key, ed25519]).
