%% The management plugin's extension: the calls of `rabbit_json_api', and a page. It is only ever loaded
%% by that plugin, so we need not depend on it.
-module(rabbit_json_http).
-behaviour(rabbit_mgmt_extension).

-include("rabbit_json_exchange.hrl").
-include_lib("rabbitmq_management_agent/include/rabbit_mgmt_records.hrl").

-export([dispatcher/0, web_ui/0]).
-export([init/2, allowed_methods/2, is_authorized/2, content_types_provided/2, content_types_accepted/2, get/2, post/2]).

-define(POSTS, [explain, trace, changes]).

-type request() :: cowboy_req:req().
-type reply(Result) :: {Result, request(), #context{}}.

-spec dispatcher() -> [{string(), module(), [atom()]}].
dispatcher() ->
    [{"/json-exchange/:vhost/:exchange/" ++ atom_to_list(Action), ?MODULE, [Action]}
     || Action <- [bindings, languages, definition | ?POSTS]].

-spec web_ui() -> [{javascript, binary()}].
web_ui() ->
    [{javascript, <<"json-exchange.js">>}].

%% The state has to be the management plugin's own, so the action goes into the request.
-spec init(request(), [atom()]) -> reply(cowboy_rest).
init(Request, [Action]) ->
    {cowboy_rest, (rabbit_mgmt_headers:set_common_permission_headers(Request, ?MODULE))#{?MODULE => Action}, #context{}}.

%% The first clause is how the management plugin asks for the methods of a CORS answer.
-spec allowed_methods(request() | undefined, T) -> {[binary()], request() | undefined, T}.
allowed_methods(undefined, Context) ->
    {[<<"GET">>, <<"HEAD">>, <<"POST">>, <<"OPTIONS">>], undefined, Context};
allowed_methods(Request, Context) ->
    case lists:member(maps:get(?MODULE, Request), ?POSTS) of
        true -> {[<<"POST">>, <<"OPTIONS">>], Request, Context};
        false -> {[<<"GET">>, <<"HEAD">>, <<"OPTIONS">>], Request, Context}
    end.

-spec is_authorized(request(), #context{}) -> reply(term()).
is_authorized(Request, Context) ->
    rabbit_mgmt_util:is_authorized_vhost(Request, Context).

-spec content_types_provided(request(), #context{}) -> reply(list()).
content_types_provided(Request, Context) ->
    {[{<<"application/json">>, get}], Request, Context}.

-spec content_types_accepted(request(), #context{}) -> reply(list()).
content_types_accepted(Request, Context) ->
    {[{'*', post}], Request, Context}.

-spec get(request(), #context{}) -> reply(stop).
get(Request, Context) ->
    try cowboy_req:parse_qs(Request) of
        Query -> respond(maps:from_list(Query), Request, Context)
    catch exit:_ -> rabbit_mgmt_util:bad_request(<<"the query has a bad percent-encoding">>, Request, Context)
    end.

-spec post(request(), #context{}) -> reply(term()).
post(Request, Context) ->
    rabbit_mgmt_util:with_decode([], Request, Context, fun([], Call, Read) ->
        %% Which keys the management plugin makes atoms of depends on its version.
        Members = [{rabbit_data_coercion:to_binary(Key), Value} || is_map(Call), {Key, Value} <- maps:to_list(Call)],
        respond(maps:from_list(Members), Read, Context)
    end).

-spec respond(rabbit_json_api:call(), request(), #context{}) -> reply(stop).
respond(Call, Request, #context{user = User} = Context) ->
    Action = maps:get(?MODULE, Request),
    Name = rabbit_misc:r(rabbit_mgmt_util:id(vhost, Request), exchange, rabbit_mgmt_util:id(exchange, Request)),
    {Status, Answer} = try {200, rabbit_json_api:Action(Name, Call, User)}
                       catch throw:{Code, Reason} when is_integer(Code) -> {Code, #{error => error_name(Code), reason => Reason}}
                       end,
    Headers = #{<<"content-type">> => <<"application/json">>, <<"cache-control">> => <<"no-cache">>},
    {stop, cowboy_req:reply(Status, Headers, rabbit_json:encode(Answer), Request), Context}.

-spec error_name(pos_integer()) -> atom().
error_name(400) -> bad_request;
error_name(403) -> not_authorised;
error_name(404) -> not_found;
error_name(409) -> conflict;
error_name(503) -> service_unavailable.
