%% The Rust library: how it is loaded, and the terms that cross into it.
-module(rabbit_json_nif).

-include("rabbit_json_exchange.hrl").

-export([load/1, is_loaded/0]).
-export([check_exchange/1, check_binding/2, new/2, update/3, close/1]).
-export([route/3, route_dirty/4, tally/2]).
-export([languages/0, census/1, list/1, explain/4, diagnose/2]).

-export_type([router/0, id/0, custom/0, role/0, note/0, provisional/0, routed/0, status/0]).

-type router() :: reference().
%% Never reused on a node.
-type id() :: pos_integer().
-type arguments() :: rabbit_framing:amqp_table().
-type message() :: rabbit_json_message:t().
-type destination() :: rabbit_types:binding_destination().
%% Printable ASCII that fits an AMQP error, and the same in parts, as JSON.
-type refusal() :: {error, Brief :: binary(), Details :: binary()}.
-type custom() :: {Name :: binary(), ArgumentsAsJson :: binary()}.
%% What Erlang has to know of a binding.
-type role() :: {invalid, binary()} | {custom, Name :: binary()} | catch_all.
-type status() :: indexed | scanned | invalid.
%% A binding whose verdict is Erlang's to reach, and to `tally'.
-type provisional() :: {id(), destination(), custom() | none, reference()}.
%% `standby' is a binding for faults that matches if a `custom' one fails.
-type note() :: {custom | standby, provisional()}
              | {errors, pos_integer()}
              | {limit, destination(), Cause :: binary()}
              | {bad_audience, Cause :: binary()}
              | unreadable.
-type routed() :: {[destination()], [note()]}.

%% Loads a private copy of the library, made in `Dir'. Whenever any plugin is enabled or disabled
%% the broker unzips our archive over the old files, which would crash a VM that has them mapped.
-spec load(file:filename()) -> ok | {error, string()}.
load(Dir) ->
    Library = filename:join(code:priv_dir(?APP), "rabbit_json_nif.so"),
    Unique = io_lib:format("rabbit_json_nif-~s-~b", [os:getpid(), erlang:unique_integer([positive])]),
    Copy = filename:join(Dir, Unique),
    case ?MODULE:is_loaded() orelse file:copy(Library, Copy ++ ".so") of
        true ->
            ok;
        {ok, _Bytes} ->
            Loaded = erlang:load_nif(Copy, 0),
            _ = file:delete(Copy ++ ".so"),
            case Loaded of
                ok -> ok;
                {error, {_, Cause}} -> cannot_load(Cause)
            end;
        {error, Cause} ->
            cannot_load(["copying it to ", Dir, ": ", file:format_error(Cause)])
    end.

-spec cannot_load(io_lib:chars()) -> {error, string()}.
cannot_load(Cause) ->
    {error, rabbit_misc:format(
              "The json exchange cannot load its native library. "
              "The archive was built for ~s, and this node is ~s. The cause: ~ts",
              [application:get_env(?APP, platform, "an unknown platform"),
               erlang:system_info(system_architecture), Cause])}.

-spec is_loaded() -> boolean().
is_loaded() ->
    try erlang:nif_error(not_loaded) catch error:not_loaded -> false end.

-spec check_exchange(arguments()) -> {ok, Audiences :: boolean()} | refusal().
check_exchange(_Arguments) -> erlang:nif_error(not_loaded).

-spec check_binding(arguments(), OfExchange :: arguments()) -> {ok, custom() | none} | refusal().
check_binding(_Arguments, _OfExchange) -> erlang:nif_error(not_loaded).

-spec new(OfExchange :: arguments(), MaxBodySize :: pos_integer()) -> router().
new(_OfExchange, _MaxBodySize) -> erlang:nif_error(not_loaded).

%% Publishers see all the changes at once.
-spec update(router(), Bind :: [{id(), queue | exchange, binary(), arguments()}], Unbind :: [id()]) ->
          [{id(), role()}].
update(_Router, _Bind, _Unbind) -> erlang:nif_error(not_loaded).

%% Frees the router here, and not in whichever publisher holds the last reference.
-spec close(router()) -> ok.
close(_Router) -> erlang:nif_error(not_loaded).

%% `dirty': too much work for a normal scheduler. `busy': no memory for the parse just now.
-spec route(router(), rabbit_types:vhost(), message()) -> routed() | dirty | busy | closed.
route(_Router, _VHost, _Message) -> erlang:nif_error(not_loaded).

-spec route_dirty(router(), rabbit_types:vhost(), message(), Count :: boolean()) -> routed() | busy | closed.
route_dirty(_Router, _VHost, _Message, _Count) -> erlang:nif_error(not_loaded).

-spec tally(reference(), Failed :: boolean()) -> ok.
tally(_Binding, _Failed) -> erlang:nif_error(not_loaded).

%% The arguments that hold a filter, the commonest first.
-spec languages() -> [binary(), ...].
languages() -> erlang:nif_error(not_loaded).

-spec census(router()) -> {Indexed :: N, Scanned :: N, Invalid :: N, Bytes :: N} when N :: non_neg_integer().
census(_Router) -> erlang:nif_error(not_loaded).

-spec list(router()) -> [{id(), status(), Matches :: N, Errors :: N, Refusal :: binary() | nil}]
              when N :: non_neg_integer().
list(_Router) -> erlang:nif_error(not_loaded).

-spec explain(router(), message(), Destination :: binary() | all, Custom :: [{id(), boolean() | failed}]) ->
          {Json :: binary(), Text :: binary()}.
explain(_Router, _Message, _Destination, _Custom) -> erlang:nif_error(not_loaded).

%% Why the body is unreadable.
-spec diagnose(router(), message()) -> binary().
diagnose(_Router, _Message) -> erlang:nif_error(not_loaded).
