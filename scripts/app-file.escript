#!/usr/bin/env escript
%% Writes the .app file of the application whose beams are in Folder/ebin.

-mode(compile).

-spec main([string()]) -> ok.
main([AppSource, Folder, Version, Platform]) ->
    {ok, [{application, Name, Keys}]} = file:consult(AppSource),
    Ebin = filename:join(Folder, "ebin"),
    Modules = [list_to_atom(filename:rootname(Beam)) || Beam <- filelib:wildcard("*.beam", Ebin)],
    App = {application, Name, Keys ++ [{vsn, Version}, {modules, Modules}, {env, [{platform, Platform}]}]},
    ok = file:write_file(filename:join(Ebin, [Name, ".app"]), io_lib:format("~tp.~n", [App])).
