#!/usr/bin/env escript
%% Fails on calls to functions that are deprecated or do not exist.

-mode(compile).

%% Only 3.13 and later have these, and only there are they called.
-define(NEWER_BROKERS, [mc, rabbit_khepri]).

-spec main([string()]) -> no_return().
main(Folders) ->
    {ok, _} = xref:start(?MODULE, [{xref_mode, functions}]),
    ok = xref:set_library_path(?MODULE, code_path),
    _ = [{ok, _} = xref:add_directory(?MODULE, Folder, [{warnings, false}]) || Folder <- Folders],
    Faults = [{Check, Call}
              || Check <- [undefined_function_calls, deprecated_function_calls],
                 {_, {Module, _, _}} = Call <- analyse(Check),
                 not lists:member(Module, ?NEWER_BROKERS)],
    _ = [io:format("~s: ~0p~n", [Check, Call]) || {Check, Call} <- Faults],
    halt(min(length(Faults), 1)).

-spec analyse(atom()) -> [{mfa(), mfa()}].
analyse(Check) ->
    {ok, Found} = xref:analyze(?MODULE, Check),
    Found.
