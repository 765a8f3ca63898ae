%% The Rust library: how it is loaded, and the terms that cross into it. These calls are short;
%% `rabbit_json_job' has those that may be long.
-module(rabbit_json_nif).

-include("rabbit_json_exchange.hrl").

-export([load/1, is_loaded/0]).
-export([new/2, route/4, tally/2, languages/0, census/1, usage/0, has_pending/0]).
-export([start/3, set_turns/1, stop_jobs/0]).

-export_type([router/0, id/0, custom/0, role/0, note/0, provisional/0, routed/0, status/0]).

-type router() :: reference().
%% Never reused on a node.
-type id() :: pos_integer().
-type message() :: rabbit_json_message:t().
-type destination() :: rabbit_types:binding_destination().
-type custom() :: {Name :: binary(), ArgumentsAsJson :: binary()}.
%% What Erlang has to know of a binding.
-type role() :: {invalid, binary()} | {custom, Name :: binary()} | catch_all.
%% How a binding is routed, how much of a body it reads, and why it is invalid.
-type status() :: {indexed | scanned | invalid, none | parts | whole, Refusal :: binary() | nil}.
%% A binding whose verdict is Erlang's to reach, and to `tally'.
-type provisional() :: {id(), destination(), custom() | none, reference()}.
%% `standby' is a binding for faults that matches if a `custom' one fails.
%% `suspects', which comes first, are the marked bindings that had a part in the routing.
%% `unselected' says that the destinations are only those of bindings for all messages, or for faults.
-type note() :: {suspects, [id()]}
              | {custom | standby, provisional()}
              | {errors, All :: pos_integer(), Unknown :: non_neg_integer()}
              | {limit, destination(), Cause :: binary()}
              | {costly, destination(), Milliseconds :: pos_integer()}
              | {bad_audience | bad_time, Cause :: binary()}
              | unreadable
              | unselected.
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
                {error, {_, Cause}} -> cannot_load([Cause, advice(Dir, string:find(Cause, "failed to map segment"))])
            end;
        {error, Cause} ->
            cannot_load(["copying it to ", Dir, ": ", file:format_error(Cause)])
    end.

%% That is all that the system's loader says of a folder from which no code may run.
-spec advice(file:filename(), unicode:chardata() | nomatch) -> io_lib:chars().
advice(_Dir, nomatch) ->
    "";
advice(Dir, _Found) ->
    io_lib:format(". ~ts is probably mounted noexec: set RABBITMQ_PLUGINS_EXPAND_DIR to a folder "
                  "from which code may run, and that is for this node alone", [Dir]).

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

-spec new(Audiences :: boolean(), MaxBodySize :: pos_integer()) -> router().
new(_Audiences, _MaxBodySize) -> erlang:nif_error(not_loaded).

%% `long': too much work for a scheduler.
-spec route(router(), rabbit_types:vhost(), rabbit_json_limits:work(), message()) -> routed() | long | closed.
route(_Router, _VHost, _WorkLimit, _Message) -> erlang:nif_error(not_loaded).

-spec tally(reference(), Failed :: boolean()) -> ok.
tally(_Binding, _Failed) -> erlang:nif_error(not_loaded).

%% The arguments that hold a filter, the commonest first. The guard is not one to choose from.
-spec languages() -> [binary(), ...].
languages() -> erlang:nif_error(not_loaded).

-spec census(router()) -> {Indexed :: N, Scanned :: N, Invalid :: N, Bytes :: N} when N :: non_neg_integer().
census(_Router) -> erlang:nif_error(not_loaded).

-spec usage() -> {Jobs :: N, ReservedBytes :: N, FilterBytes :: N, Compiled :: N} when N :: non_neg_integer().
usage() -> erlang:nif_error(not_loaded).

%% Whether any filter that was checked is still kept for a router to take.
-spec has_pending() -> boolean().
has_pending() -> erlang:nif_error(not_loaded).

%% The caller is later sent `{Reference, {ok, Answer} | {error, Reason} | cancelled}'.
-spec start(reference(), ChargedTo :: rabbit_exchange:name(), Request :: tuple()) -> ok.
start(_Reference, _ChargedTo, _Request) -> erlang:nif_error(not_loaded).

%% How many jobs run at once.
-spec set_turns(pos_integer()) -> ok.
set_turns(_Turns) -> erlang:nif_error(not_loaded).

%% Cancels all jobs, and returns when their threads have ended.
-spec stop_jobs() -> ok.
stop_jobs() -> erlang:nif_error(not_loaded).
