#!/usr/bin/env escript
%% Fails on calls to functions that are deprecated or do not exist, and on cycles between modules.

-mode(compile).

%% Only 3.13 and later have what we call of these, and only there are they called.
-define(NEWER_BROKERS, [mc, mc_amqpl, ra, rabbit_khepri]).

%% A supervisor starts its children, and they ask it for each other.
-define(SUPERVISOR, rabbit_json_sup).

-spec main([string()]) -> no_return().
main(Folders) ->
    {ok, _} = xref:start(?MODULE, [{xref_mode, functions}]),
    ok = xref:set_library_path(?MODULE, code_path),
    _ = [{ok, _} = xref:add_directory(?MODULE, Folder, [{warnings, false}]) || Folder <- Folders],
    BadCalls = [{Check, Call}
                || Check <- [undefined_function_calls, deprecated_function_calls],
                   {_, {Module, _, _}} = Call <- analyse(Check),
                   not lists:member(Module, ?NEWER_BROKERS)],
    Findings = BadCalls ++ [{cycle, Modules} || Modules <- cycles()],
    _ = [io:format("~s: ~0p~n", [Check, Found]) || {Check, Found} <- Findings],
    halt(min(length(Findings), 1)).

-spec cycles() -> [[module()]].
cycles() ->
    {ok, Components} = xref:q(?MODULE, "components (strict ME ||| (AM - " ++ atom_to_list(?SUPERVISOR) ++ " : Mod))"),
    Components.

-spec analyse(atom()) -> [{mfa(), mfa()}].
analyse(Check) ->
    {ok, Found} = xref:analyze(?MODULE, Check),
    Found.
