%% Which of an exchange's changes a router has taken in. The broker numbers the changes, and
%% notices about them arrive in any order, or never.
-module(rabbit_json_serials).

-export([new/1, see/2, next/1]).

-export_type([t/0]).

%% The lowest that was not seen, and those above it that were.
-opaque t() :: {pos_integer(), gb_sets:set(pos_integer())}.

%% All serials below `Next' are seen.
-spec new(pos_integer()) -> t().
new(Next) ->
    {Next, gb_sets:new()}.

-spec see(pos_integer(), t()) -> t().
see(Next, {Next, Ahead}) ->
    Advanced = {Next + 1, gb_sets:delete_any(Next, Ahead)},
    case gb_sets:is_member(Next + 1, Ahead) of
        true -> see(Next + 1, Advanced);
        false -> Advanced
    end;
see(Serial, {Next, Ahead}) when Serial > Next ->
    {Next, gb_sets:add(Serial, Ahead)};
see(_Serial, Serials) ->
    Serials.

%% The lowest that was not seen.
-spec next(t()) -> pos_integer().
next({Next, _Ahead}) ->
    Next.
