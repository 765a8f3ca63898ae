#!/usr/bin/env escript
%% Writes an application's .app file, and zips its folder into an archive of the same name.

-mode(compile).

-spec main([string()]) -> ok.
main([AppSource, Folder, Version, Platform, Archive]) ->
    {ok, [{application, Name, Keys}]} = file:consult(AppSource),
    Ebin = filename:join(Folder, "ebin"),
    Modules = [list_to_atom(filename:rootname(Beam)) || Beam <- filelib:wildcard("*.beam", Ebin)],
    App = {application, Name, Keys ++ [{vsn, Version}, {modules, Modules}, {env, [{platform, Platform}]}]},
    ok = file:write_file(filename:join(Ebin, [Name, ".app"]), io_lib:format("~tp.~n", [App])),
    {ok, _} = zip:create(Archive, [filename:basename(Folder)], [{cwd, filename:dirname(Folder)}]),
    ok.
