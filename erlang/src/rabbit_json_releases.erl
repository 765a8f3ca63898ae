%% During a rolling upgrade or its rollback, nodes have different releases of the plugin. A binding that
%% one of them cannot compile would lose the messages published there, so each of those is asked first.
-module(rabbit_json_releases).

-include("rabbit_json_exchange.hrl").

-export([create_table/0, objections/2]).

-import(rabbit_json_text, [format/2]).

-define(RELEASE_MS, 2000).
-define(CHECK_MS, 10_000).
%% Among an exchange's options. Every release has the broker's callback, and those that ask others do not if they see this.
-define(ASKED, rabbit_json_asked_by_peer).

%% {Node}, for each that is known to run our release.
-spec create_table() -> ok.
create_table() ->
    ?MODULE = ets:new(?MODULE, [named_table, public, {read_concurrency, true}]),
    ok.

%% A sentence for each node that does not take the binding.
-spec objections(rabbit_types:exchange(), rabbit_types:binding()) -> [binary()].
objections(#exchange{options = #{?ASKED := true}}, _Binding) ->
    [];
objections(#exchange{options = Options} = X, Binding) ->
    Doubtful = [Node || Node <- rabbit_json_peers:responsive(), not is_alike(Node)],
    Answers = erpc:multicall(Doubtful, application, get_key, [?APP, vsn], ?RELEASE_MS),
    Own = application:get_key(?APP, vsn),
    _ = [remember(Node) || {Node, {ok, Release}} <- lists:zip(Doubtful, Answers), Release =:= Own],
    [format("node ~s has release ~s of the plugin, which ~ts", [Node, Version, Objection])
     || {Node, {ok, {ok, Version} = Release}} <- lists:zip(Doubtful, Answers), Release =/= Own,
        Objection <- ask(Node, X#exchange{options = Options#{?ASKED => true}}, Binding)].

-spec ask(node(), rabbit_types:exchange(), rabbit_types:binding()) -> [unicode:chardata()].
ask(Node, X, Binding) ->
    try erpc:call(Node, rabbit_exchange_type_json, validate_binding, [X, Binding], ?CHECK_MS) of
        {error, {binding_invalid, Format, Arguments}} -> [["refuses it: ", format(Format, Arguments)]];
        _ -> []
    catch error:{erpc, timeout} -> ["did not say in time whether it takes this binding"];
          %% The plugin is not running there, so the node does not route.
          _:_ -> []
    end.

-spec is_alike(node()) -> boolean().
is_alike(Node) ->
    try ets:member(?MODULE, Node) catch error:badarg -> false end.

%% For as long as the plugin runs on both nodes.
-spec remember(node()) -> pid().
remember(Node) ->
    spawn(fun() ->
                  _ = [monitor(process, {rabbit_json_sup, Either}) || Either <- [Node, node()]],
                  try ets:insert_new(?MODULE, {Node}) andalso receive {'DOWN', _, _, _, _} -> ets:delete(?MODULE, Node) end
                  catch error:badarg -> false
                  end
          end).
