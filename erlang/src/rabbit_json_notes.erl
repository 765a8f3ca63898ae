%% What routing leaves for Erlang to do: count, log, run custom filters, and tell traces.
-module(rabbit_json_notes).

-include("rabbit_json_exchange.hrl").

-export([act_on/3]).

-type destination() :: rabbit_types:binding_destination().
-type message() :: rabbit_json_message:t().

%% Returns the destinations, with those that custom filters add.
-spec act_on(rabbit_json_nif:routed(), #handle{}, message()) -> [destination()].
act_on({Destinations, Notes}, #handle{name = Name, metrics = Metrics} = Handle, Message) ->
    lists:foreach(fun(Note) -> record(Note, Handle, Message) end, Notes),
    {Customs, Standby} = run_customs(Notes, Handle, Message),
    _ = [rabbit_json_metrics:add(Metrics, selected, 1)
         || Destinations =/= [] andalso not lists:member(unselected, Notes) orelse lists:keymember(true, 2, Customs)],
    _ = [rabbit_json_taps:offer(Name, {Message, [{Id, Verdict} || {Id, Verdict, _} <- Customs ++ Standby]})
         || Handle#handle.is_traced],
    [Destination || {_, true, Destination} <- Customs ++ Standby] ++ Destinations.

-spec record(rabbit_json_nif:note(), #handle{}, message()) -> ok.
record(unreadable, #handle{metrics = Metrics} = Handle, Message) ->
    case rabbit_json_message:is_empty(Message) of
        %% Producers send these on purpose, as Debezium does after a delete.
        true ->
            rabbit_json_metrics:add(Metrics, empty, 1);
        false ->
            ok = rabbit_json_metrics:count_unreadable(Metrics),
            warn(Handle, unreadable, Message, fun() -> ["unreadable body: ", rabbit_json_job:diagnose(Handle, Message)] end)
    end;
record({errors, All, Unknown}, #handle{metrics = Metrics}, _Message) ->
    ok = rabbit_json_metrics:add(Metrics, filter_errors, All),
    rabbit_json_metrics:add(Metrics, filter_failures, Unknown);
record({limit, Destination, Cause}, Handle, Message) ->
    warn(Handle, limit, Message, fun() -> unjudged(Destination, Cause) end);
record({costly, Destination, Milliseconds}, Handle, Message) ->
    warn(Handle, costly, Message,
         fun() ->
                 ["a binding of ", rabbit_json_text:name(Destination), " is costly: ", integer_to_list(Milliseconds),
                  " ms of work for one message, which the policy json-work-limit can cap"]
         end);
record({bad_audience, Cause}, #handle{metrics = Metrics} = Handle, Message) ->
    ok = rabbit_json_metrics:add(Metrics, bad_audiences, 1),
    warn(Handle, bad_audience, Message, fun() -> ["the audience matches nobody: ", Cause] end);
record({bad_time, Cause}, Handle, Message) ->
    warn(Handle, bad_time, Message, fun() -> ["$asTime cannot read ", Cause] end);
record(_ForOthers, _Handle, _Message) ->
    ok.

%% The router has put on standby the bindings that match if a custom filter fails.
-spec run_customs([rabbit_json_nif:note()], #handle{}, message()) -> {Customs :: Judged, Standby :: Judged}
              when Judged :: [{rabbit_json_nif:id(), boolean() | failed, destination()}].
run_customs(Notes, Handle, Message) ->
    Judged = fun(Wanted) ->
                     [{Id, judge(Binding, Handle, Message), Destination}
                      || {Kind, {Id, Destination, _, _} = Binding} <- Notes, Kind =:= Wanted]
             end,
    Customs = Judged(custom),
    {Customs, case lists:keymember(failed, 2, Customs) of
                  true -> Judged(standby);
                  false -> []
              end}.

-spec judge(rabbit_json_nif:provisional(), #handle{}, message()) -> boolean() | failed.
judge({_Id, Destination, _Custom, Counts} = Binding, #handle{name = Name} = Handle, Message) ->
    case rabbit_json_custom:judge(Name, Binding, Message) of
        true ->
            ok = rabbit_json_nif:tally(Counts, false),
            true;
        false ->
            false;
        {failed, Cause} ->
            ok = rabbit_json_nif:tally(Counts, true),
            ok = record({errors, 1, 1}, Handle, Message),
            ok = warn(Handle, custom, Message, fun() -> unjudged(Destination, Cause) end),
            failed
    end.

-spec unjudged(destination(), unicode:chardata()) -> unicode:chardata().
unjudged(Destination, Cause) ->
    ["a binding of ", rabbit_json_text:name(Destination), " could not be evaluated: ", Cause].

-spec warn(#handle{}, rabbit_json_metrics:topic(), message(), fun(() -> unicode:chardata())) -> ok.
warn(Handle, Topic, Message, Describe) ->
    rabbit_json_log:warn(Handle, Topic, fun() -> [Describe(), "; ", rabbit_json_message:identify(Message)] end).
