%% The behaviour of custom filters, and their registry. A binding asks for one with
%% `x-json-custom': `{"name": ..., "args": ...}'.
%%
%% The registry needs none of our processes, so it does not matter which plugin starts first.
-module(rabbit_json_filter).

-export([register/2, unregister/1, lookup/1]).
-compile({no_auto_import, [register/2, unregister/1]}).

-export_type([message/0, registration/0]).

%% The body is as it was published: not inflated, not parsed.
-type message() :: #{body := iodata(),
                     routing_key := binary(),
                     headers := rabbit_framing:amqp_table(),
                     properties := #{atom() => binary() | integer()}}.
%% The reference tells one registration of a module from the next.
-type registration() :: {module(), reference()}.

%% Gets `args' as decoded JSON. An error refuses the bind. It runs at bind time and again on each
%% node that routes, so it must have no side effects.
-callback compile(Args :: term()) -> {ok, State :: term()} | {error, Reason :: iodata()}.

%% Runs in the publishing process, which may be a queue, so it must not wait.
-callback matches(State :: term(), message()) -> boolean().

-spec register(binary(), module()) -> ok.
register(Name, Module) when is_binary(Name), is_atom(Module) ->
    persistent_term:put({?MODULE, Name}, {Module, make_ref()}).

-spec unregister(binary()) -> ok.
unregister(Name) ->
    _ = persistent_term:erase({?MODULE, Name}),
    ok.

-spec lookup(binary()) -> registration() | unregistered.
lookup(Name) ->
    persistent_term:get({?MODULE, Name}, unregistered).
