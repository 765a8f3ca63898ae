%% The bindings with what they have done on all running nodes: searched, sorted and paged.
-module(rabbit_json_listing).

-include("rabbit_json_exchange.hrl").

-export([list/4, local_rows/1]).
%% Called on each node.
-export([local_list/1]).

-export_type([query/0]).

-define(PAGE_SIZE, 100).
-define(SORTS, [<<"work_us">>, <<"matches">>, <<"errors">>, <<"last_matched_at">>, <<"destination">>]).

-type name() :: rabbit_exchange:name().
-type binding() :: rabbit_types:binding().
%% Without a page or its size, there is one page.
-type query() :: #{search | sort => binary(), reverse => boolean(), page | page_size => integer()}.
-type row() :: #{status := rabbit_json_nif:status(),
                 matches | errors | work_us := non_neg_integer(),
                 counting_since | last_matched_at := rabbit_json_job:time(),
                 last_error := {rabbit_json_job:time(), Cause :: binary()}}.
-type rows() :: #{binding() => row()}.

%% The page is JSON terms, with the members that the management API gives its own.
-spec list(rabbit_types:vhost(), Exchange :: binary() | all, query(), timeout()) -> {ok, map()} | {error | invalid, binary()}.
list(VHost, Which, Query, Timeout) ->
    case {mistakes(Query), rabbit_json_inspect:names(VHost, Which)} of
        {[Mistake | _], _} ->
            {invalid, Mistake};
        {[], {ok, Names}} ->
            Answers = rabbit_json_nodes:ask({?MODULE, local_list, [Names]}, rabbit_json_nodes:patience(Timeout)),
            %% Sums that lack a node which routes would mislead.
            case rabbit_json_nodes:problems([Failed || {_, {error, _}} = Failed <- Answers]) of
                [] ->
                    Page = page(sum([Rows || {_, {ok, Rows}} <- Answers]), Query),
                    {ok, Page#{uncounted_nodes => lists:map(fun atom_to_binary/1, rabbit_json_nodes:left_out(Answers))}};
                Problems ->
                    {error, rabbit_json_text:lines(Problems)}
            end;
        {[], Error} ->
            Error
    end.

-spec mistakes(query()) -> [binary()].
mistakes(Query) ->
    [iolist_to_binary(["sort by one of ", lists:join(", ", ?SORTS)])
     || #{sort := Sort} <- [Query], not lists:member(Sort, ?SORTS)]
        ++ [<<"a page and its size are whole numbers from 1">>
            || Number <- maps:values(maps:with([page, page_size], Query)), Number < 1]
        ++ [<<"the text to search for is not UTF-8">>
            || #{search := Text} <- [Query], unicode:characters_to_binary(Text) =/= Text].

-spec local_list([name()]) -> {ok, rows()} | {error, [binary()]}.
local_list(Names) ->
    case local_rows(Names) of
        {[], Rows} -> {ok, Rows};
        {Unindexed, _} -> {error, Unindexed}
    end.

-spec local_rows([name()]) -> {Unindexed :: [binary()], rows()}.
local_rows(Names) ->
    Contents = [{Name, rabbit_json_inspect:contents(Name)} || Name <- Names],
    {[Problem || {Name, {error, Problem}} <- Contents, rabbit_json_store:exchange(Name) =/= not_found],
     maps:from_list([{Binding, row(Listed, UnreadableAt)}
                     || {_, {ok, Handle, Bindings}} <- Contents,
                        UnreadableAt <- [rabbit_json_metrics:unreadable_at(Handle#handle.metrics)],
                        {Id, _, _, _} = Listed <- rabbit_json_job:list(Handle),
                        {ok, Binding} <- [maps:find(Id, Bindings)]])}.

%% There is no telling whom an unreadable body was for, so it is the last error of each binding that reads bodies.
-spec row(rabbit_json_job:listed(), rabbit_json_job:time()) -> row().
row({_Id, {_, Reads, _} = Status, {Matches, Errors, Work}, {Since, MatchedAt, {FailedAt, _} = Own}}, UnreadableAt) ->
    #{status => Status, matches => Matches, errors => Errors, work_us => Work,
      counting_since => Since, last_matched_at => MatchedAt,
      last_error => if Reads =/= none, UnreadableAt >= Since, UnreadableAt > FailedAt ->
                            {UnreadableAt, <<"the exchange got an unreadable body">>};
                       true ->
                            Own
                    end}.

%% A sum is complete only from when the last node began to count.
-spec sum([rows()]) -> rows().
sum(OfEachNode) ->
    Add = fun(Count, A, B) when Count =:= matches; Count =:= errors; Count =:= work_us -> A + B;
             (_Latest, A, B) -> max(A, B)
          end,
    AddRows = fun(_Binding, A, B) -> maps:merge_with(Add, A, B) end,
    lists:foldl(fun(Rows, Sum) -> maps:merge_with(AddRows, Sum, Rows) end, #{}, OfEachNode).

-spec page(rows(), query()) -> map().
page(Rows, Query) ->
    Sort = binary_to_atom(maps:get(sort, Query, hd(?SORTS))),
    Sought = string:casefold(maps:get(search, Query, <<>>)),
    Sorted = lists:sort([{rank(Sort, Binding, Row), Binding, Row}
                         || {Binding, Row} <- maps:to_list(Rows), Sought =:= <<>> orelse mentions(Binding, Sought)]),
    Found = length(Sorted),
    Size = maps:get(page_size, Query, if is_map_key(page, Query) -> ?PAGE_SIZE; true -> max(1, Found) end),
    Page = maps:get(page, Query, 1),
    Ordered = case Query of #{reverse := true} -> lists:reverse(Sorted); #{} -> Sorted end,
    Shown = lists:sublist(Ordered, min((Page - 1) * Size, Found) + 1, Size),
    Warnings = warnings([Binding || {_, Binding, _} <- Shown]),
    #{items => [describe(Binding, Row, maps:get(Binding, Warnings, [])) || {_, Binding, Row} <- Shown],
      page => Page, page_size => Size, page_count => max(1, (Found + Size - 1) div Size),
      filtered_count => Found, total_count => map_size(Rows)}.

%% Names go up, and figures down.
-spec rank(atom(), binding(), row()) -> term().
rank(destination, #binding{destination = #resource{name = Name}}, _Row) -> Name;
rank(Figure, _Binding, Row) -> -maps:get(Figure, Row).

-spec mentions(binding(), binary()) -> boolean().
mentions(#binding{destination = #resource{name = Name}, key = Key, args = Arguments}, Sought) ->
    Texts = [rabbit_misc:utf8_safe(Name), rabbit_misc:utf8_safe(Key), rabbit_json_fields:to_text(Arguments)],
    lists:any(fun(Text) -> binary:match(string:casefold(Text), Sought) =/= nomatch end, Texts).

%% Looked for only in what is shown, and charged to each binding's own exchange.
-spec warnings([binding()]) -> #{binding() => rabbit_json_job:warnings()}.
warnings(Bindings) ->
    ByExchange = maps:groups_from_list(fun(#binding{source = Name}) -> Name end, Bindings),
    maps:from_list([Pair || {Name, Own} <- maps:to_list(ByExchange),
                            Pair <- lists:zip(Own, rabbit_json_job:warnings(Name, [B#binding.args || B <- Own]))]).

-spec describe(binding(), row(), rabbit_json_job:warnings()) -> map().
describe(#binding{source = #resource{name = Source}} = Binding, Row, Warnings) ->
    #{status := {Status, Body, Refusal}, last_error := {FailedAt, Cause}} = Row,
    maps:merge(maps:with([matches, errors, work_us], Row), (rabbit_json_fields:describe(Binding))#{
        exchange => rabbit_misc:utf8_safe(Source),
        status => atom_to_binary(Status),
        body => atom_to_binary(Body),
        warnings => lists:map(fun rabbit_json:decode/1, Warnings),
        refusal => if Refusal =:= nil -> null; true -> Refusal end,
        counting_since => time(maps:get(counting_since, Row)),
        last_matched_at => time(maps:get(last_matched_at, Row)),
        last_error => if FailedAt =:= 0 -> null; true -> #{at => time(FailedAt), cause => Cause} end}).

-spec time(rabbit_json_job:time()) -> binary() | null.
time(0) -> null;
time(Seconds) -> list_to_binary(calendar:system_time_to_rfc3339(Seconds, [{offset, "Z"}])).
