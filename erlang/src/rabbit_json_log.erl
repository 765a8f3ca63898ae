%% Warnings that clients can cause: rate-limited, and never with a message's content.
-module(rabbit_json_log).

-include("rabbit_json_exchange.hrl").

-export([warn/3, crash/3]).

%% `Describe' runs only if the line is written.
-spec warn(#handle{}, rabbit_json_metrics:topic(), fun(() -> unicode:chardata())) -> ok.
warn(#handle{name = Name, metrics = Metrics}, Topic, Describe) ->
    case rabbit_json_metrics:may_log(Metrics, Topic) of
        true ->
            %% Failing to describe a message must not cost it its route.
            Text = try Describe() catch _:_ -> atom_to_list(Topic) end,
            logger:warning("json ~ts: ~ts~s", [rabbit_json_text:name(Name), Text, footer(Topic)]);
        false ->
            ok
    end.

-spec footer(rabbit_json_metrics:topic()) -> string().
footer(doubtful) -> "";
footer(bad_time) -> " (more of these are not logged for a while)";
footer(_Topic) -> " (more of these are only counted for a while)".

%% An exception without its terms, since reasons and arguments can hold the message.
-spec crash(error | exit | throw, term(), erlang:stacktrace()) -> string().
crash(Class, Reason, Stack) ->
    Frames = [{Module, Function, arity(Arguments), proplists:get_value(line, Place)}
              || {Module, Function, Arguments, Place} <- lists:sublist(Stack, 3)],
    rabbit_misc:format("~s:~0p in ~0p", [Class, tag(Reason), Frames]).

-spec arity(list() | arity()) -> non_neg_integer().
arity(Arguments) when is_list(Arguments) -> length(Arguments);
arity(Arity) -> Arity.

-spec tag(term()) -> atom().
tag(Reason) when is_atom(Reason) -> Reason;
tag(Reason) when tuple_size(Reason) > 0 -> tag(element(1, Reason));
tag(_Reason) -> other.
