-module(rabbit_json_message_tests).

-include_lib("eunit/include/eunit.hrl").

body(Sections) ->
    {ok, {Body, _, _}} = rabbit_json_message:from_parts(Sections, #{<<"type">> => <<"amqp-1.0">>}, #{}, <<>>),
    iolist_to_binary(Body).

a_value_section_is_unwrapped_test_() ->
    Long = binary:copy(<<"x">>, 300),
    [?_assertEqual(Text, body(iolist_to_binary(amqp10_framing:encode_bin({'v1_0.amqp_value', {Type, Text}}))))
     || Type <- [utf8, binary], Text <- [<<"{}">>, Long]].

anything_else_of_that_type_is_left_alone_test_() ->
    [?_assertEqual(Body, body(Body)) || Body <- [<<>>, <<"{}">>, <<0, 16#53, 16#77, 16#a1, 9, "cut">>]].

a_crash_is_logged_without_its_terms_test() ->
    Stack = [{m, f, [<<"secret">>], [{line, 7}]}],
    ?assertEqual("error:badmatch in [{m,f,1,7}]", rabbit_json_log:crash(error, {badmatch, <<"secret">>}, Stack)).

a_message_is_identified_on_one_line_by_what_it_has_test_() ->
    Identify = fun(Properties, Key) ->
                       {ok, Message} = rabbit_json_message:from_parts(<<"secret">>, Properties, #{}, Key),
                       unicode:characters_to_list(rabbit_json_message:identify(Message))
               end,
    [?_assertEqual("routing key \"\"", Identify(#{}, <<>>)),
     ?_assertEqual("routing key \"Köln\", message_id \"\\\"\\n\\e\\233ÿ\"",
                   Identify(#{<<"message_id">> => <<"\"\n\e", 16#9b, 16#ff>>}, <<"Köln"/utf8>>))].

a_wrong_property_is_named_with_what_to_write_test_() ->
    From = fun(Properties) -> rabbit_json_message:from_parts(<<>>, Properties, #{}, <<>>) end,
    [?_assertMatch({error, <<"unknown property \"contentType\"; use content_type, ", _/binary>>}, From(#{<<"contentType">> => <<>>})),
     ?_assertEqual({error, <<"the property priority must be a whole number">>}, From(#{<<"priority">> => <<"1">>}))].
