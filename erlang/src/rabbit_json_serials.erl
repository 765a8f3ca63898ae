%% Which of an exchange's changes a router has taken in. The broker numbers the changes, and
%% notices about them arrive in any order, or never.
-module(rabbit_json_serials).

-export([new/1, see/2, has_gap_before/2, is_next/2, check/2]).

-export_type([t/0]).

-record(serials, {%% The lowest that was not seen.
                  next :: pos_integer(),
                  %% Those above it that were.
                  ahead = gb_sets:new() :: gb_sets:set(pos_integer()),
                  %% The broker's next serial at the previous check.
                  issued :: pos_integer()}).

-opaque t() :: #serials{}.

%% All serials below `Next' are seen.
-spec new(pos_integer()) -> t().
new(Next) ->
    #serials{next = Next, issued = Next}.

-spec see(pos_integer(), t()) -> t().
see(Next, #serials{next = Next, ahead = Ahead} = Serials) ->
    Advanced = Serials#serials{next = Next + 1, ahead = gb_sets:delete_any(Next, Ahead)},
    case gb_sets:is_member(Next + 1, Ahead) of
        true -> see(Next + 1, Advanced);
        false -> Advanced
    end;
see(Serial, #serials{next = Next, ahead = Ahead} = Serials) when Serial > Next ->
    Serials#serials{ahead = gb_sets:add(Serial, Ahead)};
see(_Serial, Serials) ->
    Serials.

-spec has_gap_before(pos_integer(), t()) -> boolean().
has_gap_before(Serial, #serials{next = Next}) ->
    Next < Serial.

-spec is_next(pos_integer(), t()) -> boolean().
is_next(Serial, #serials{next = Next}) ->
    Serial =:= Next.

%% Compares with the broker's next serial. A notice may still be on its way, so one is taken for lost
%% only if it was issued before the previous check. A counter that fell was started anew.
-spec check(pos_integer(), t()) -> {ok, t()} | behind.
check(Current, #serials{next = Next, issued = Issued}) when Issued > Next; Current < Next ->
    behind;
check(Current, Serials) ->
    {ok, Serials#serials{issued = Current}}.
