%% The broker's callbacks for the exchange type `json'. They only delegate.
-module(rabbit_exchange_type_json).
-behaviour(rabbit_exchange_type).

-include("rabbit_json_exchange.hrl").

-export([description/0, serialise_events/0, info/1, info/2]).
-export([route/2, route/3]).
-export([validate/1, validate_binding/2, assert_args_equivalence/2]).
-export([create/2, delete/2, policy_changed/2, add_binding/3, remove_bindings/3]).

-rabbit_boot_step({?MODULE,
                   [{description, "exchange type json"},
                    {mfa, {rabbit_json_plugin, start, []}},
                    {cleanup, {rabbit_json_plugin, stop, []}},
                    {requires, [rabbit_registry, database]},
                    {enables, kernel_ready}]}).

-type exchange() :: rabbit_types:exchange().
-type serial() :: rabbit_json_notice:serial().

-spec description() -> [proplists:property()].
description() ->
    [{description, <<"Routes messages on their content">>}].

%% The serials are how a node notices a change that it was not told of.
-spec serialise_events() -> true.
serialise_events() -> true.

-spec info(exchange()) -> [].
info(_X) -> [].

-spec info(exchange(), [atom()]) -> [].
info(_X, _Items) -> [].

%% Called by 3.12, and by later brokers if they first asked while this module was not loaded.
-spec route(exchange(), term()) -> [rabbit_types:binding_destination()].
route(X, Message) -> rabbit_json_route:route(X, Message).

-spec route(exchange(), term(), map()) -> [rabbit_types:binding_destination()].
route(X, Message, _Options) -> rabbit_json_route:route(X, Message).

-spec validate(exchange()) -> ok.
validate(X) -> rabbit_json_arguments:validate_exchange(X).

-spec validate_binding(exchange(), rabbit_types:binding()) ->
          ok | {error, {binding_invalid, string(), [binary()]}}.
validate_binding(X, Binding) -> rabbit_json_arguments:validate_binding(X, Binding).

-spec assert_args_equivalence(exchange(), rabbit_framing:amqp_table()) -> ok.
assert_args_equivalence(X, Arguments) ->
    ok = rabbit_json_arguments:assert_equivalence(X, Arguments),
    rabbit_exchange:assert_args_equivalence(X, Arguments).

-spec create(serial(), exchange()) -> ok.
create(Serial, #exchange{name = Name}) -> rabbit_json_notice:announce(Name, Serial, created).

-spec delete(serial(), exchange()) -> ok.
delete(Serial, #exchange{name = Name}) -> rabbit_json_notice:announce(Name, Serial, deleted).

-spec policy_changed(exchange(), exchange()) -> ok.
policy_changed(_Old, _New) -> ok.

-spec add_binding(serial(), exchange(), rabbit_types:binding()) -> ok.
add_binding(Serial, #exchange{name = Name}, Binding) ->
    rabbit_json_notice:announce(Name, Serial, {bound, [Binding]}).

-spec remove_bindings(serial(), exchange(), [rabbit_types:binding()]) -> ok.
remove_bindings(Serial, #exchange{name = Name}, Bindings) ->
    rabbit_json_notice:announce(Name, Serial, {unbound, Bindings}).
