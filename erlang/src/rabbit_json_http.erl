%% The management plugin's extension: three endpoints and a page. It is only ever loaded by that
%% plugin, so we need not depend on it.
-module(rabbit_json_http).
-behaviour(rabbit_mgmt_extension).

-include("rabbit_json_exchange.hrl").
-include_lib("rabbitmq_management_agent/include/rabbit_mgmt_records.hrl").

-export([dispatcher/0, web_ui/0]).
-export([init/2, allowed_methods/2, is_authorized/2, content_types_provided/2, content_types_accepted/2,
         list/2, languages/2, explain/2]).

-type request() :: cowboy_req:req().
-type reply(Result) :: {Result, request(), #context{}}.

-spec dispatcher() -> [{string(), module(), []}].
dispatcher() ->
    [{"/json-exchange/:vhost/:exchange/" ++ Action, ?MODULE, []} || Action <- ["explain", "bindings", "languages"]].

-spec web_ui() -> [{javascript, binary()}].
web_ui() ->
    [{javascript, <<"json-exchange.js">>}].

-spec init(request(), []) -> reply(cowboy_rest).
init(Request, []) ->
    {cowboy_rest, rabbit_mgmt_headers:set_common_permission_headers(Request, ?MODULE), #context{}}.

-spec allowed_methods(request(), #context{}) -> reply([binary()]).
allowed_methods(Request, Context) ->
    case filename:basename(cowboy_req:path(Request)) of
        <<"explain">> -> {[<<"POST">>, <<"OPTIONS">>], Request, Context};
        _ -> {[<<"GET">>, <<"HEAD">>, <<"OPTIONS">>], Request, Context}
    end.

-spec is_authorized(request(), #context{}) -> reply(term()).
is_authorized(Request, Context) ->
    rabbit_mgmt_util:is_authorized_vhost(Request, Context).

-spec content_types_provided(request(), #context{}) -> reply(list()).
content_types_provided(Request, Context) ->
    case filename:basename(cowboy_req:path(Request)) of
        <<"languages">> -> {[{<<"application/json">>, languages}], Request, Context};
        _ -> {[{<<"application/json">>, list}], Request, Context}
    end.

-spec content_types_accepted(request(), #context{}) -> reply(list()).
content_types_accepted(Request, Context) ->
    {[{'*', explain}], Request, Context}.

-spec list(request(), #context{}) -> reply(term()).
list(Request, Context) ->
    with_exchange(Request, Context, fun(#exchange{name = #resource{virtual_host = VHost, name = Name}}) ->
        case rabbit_json_admin:list(VHost, Name, infinity) of
            {ok, Rows} -> {rabbit_json:encode(Rows), Request, Context};
            {error, Reason} -> rabbit_mgmt_util:service_unavailable(Reason, Request, Context)
        end
    end).

%% For the page's list of them.
-spec languages(request(), #context{}) -> reply(term()).
languages(Request, Context) ->
    with_exchange(Request, Context, fun(_X) -> {rabbit_json:encode(rabbit_json_nif:languages()), Request, Context} end).

-spec explain(request(), #context{}) -> reply(term()).
explain(Request, Context) ->
    with_exchange(Request, Context, fun(X) ->
        rabbit_mgmt_util:with_decode([payload], Request, Context, fun([Payload], Call, Read) ->
            {true, cowboy_req:set_resp_body(rabbit_json:encode(answer(X, Payload, Call)), Read), Context}
        end)
    end).

-spec with_exchange(request(), #context{}, fun((rabbit_types:exchange()) -> reply(T))) -> reply(T | stop).
with_exchange(Request, Context, Respond) ->
    Name = rabbit_misc:r(rabbit_mgmt_util:id(vhost, Request), exchange, rabbit_mgmt_util:id(exchange, Request)),
    case {rabbit_exchange:lookup(Name), rabbit_json_inspect:exchange(Name)} of
        {_, {ok, X}} -> Respond(X);
        {{ok, _}, _} -> rabbit_mgmt_util:bad_request(<<"the exchange is not of type json">>, Request, Context);
        {_, {error, Reason}} -> rabbit_mgmt_util:not_found(Reason, Request, Context)
    end.

%% Throws `{error, Reason}', which the management plugin answers with 400.
-spec answer(rabbit_types:exchange(), term(), map()) -> map().
answer(#exchange{name = Name} = X, Payload, Call) ->
    Field = fun(Key, Default, Fits) ->
                    %% Which keys the management plugin makes atoms of depends on its version.
                    Value = maps:get(Key, Call, maps:get(atom_to_binary(Key), Call, Default)),
                    Value =:= Default orelse Fits(Value)
                        orelse throw({error, <<(atom_to_binary(Key))/binary, " has the wrong type">>}),
                    Value
            end,
    is_binary(Payload) orelse throw({error, <<"payload must be a string">>}),
    Body = case Field(payload_encoding, <<"string">>, fun is_binary/1) of
               <<"string">> -> Payload;
               <<"base64">> -> try base64:decode(Payload) catch _:_ -> throw({error, <<"payload is not base64">>}) end;
               _ -> throw({error, <<"payload_encoding must be string or base64">>})
           end,
    %% The management API itself writes an empty object as `[]'.
    Properties = case Field(properties, [], fun is_map/1) of [] -> #{}; Given -> Given end,
    Message = unwrap(rabbit_json_message:from_parts(Body, Properties, Field(routing_key, <<>>, fun is_binary/1))),
    {Explanation, _Text} = unwrap(rabbit_json_explain:explain(Name, Message, Field(destination, all, fun is_binary/1))),
    case Field(draft, none, fun is_map/1) of
        none -> Explanation;
        Draft -> Explanation#{<<"draft">> => rabbit_json_explain:draft(X, Message, Draft)}
    end.

-spec unwrap({ok, T} | {error, binary()}) -> T.
unwrap({ok, Value}) -> Value;
unwrap({error, _} = Error) -> throw(Error).
