/* What servers do beside the main sim, and what is not text. */
#include "tests/unit/models/stream.h"

#define DELTA(members) "{'choices':[{'delta':{" members "}}]}\n"
#define DETAIL(members) DELTA("'reasoning_details':[{" members "}]")

static json_t *request_of(const Dialect *dialect, const Message *messages, size_t count) {
    SCOPED(Transcript) transcript = {0};
    SCOPED(Buf) body = {0};
    for (size_t i = 0; i < count; i++) {
        dialect->append(&transcript, &messages[i]);
    }
    dialect->write_request(&body, &transcript, &(RequestOptions){"m", NULL, 1000});
    return json_of(buf_slice(&body));
}

TEST(quirks, a_character_split_between_deltas_is_joined) {
    Heard *heard = hear(&OPENAI_DIALECT, DELTA("'content':'a\\ud83d'") DELTA("'content':'\\udc1ab'")
                                             DELTA("'content':'\\\\ud83d'"));
    CHECK(heard);
    CHECK_TEXT(heard->watched, "a🐚b\\ud83d");
    CHECK_TEXT(message_text(scratch, &heard->reply.message, BLOCK_TEXT), "a🐚b\\ud83d");
    heard = hear(&OPENAI_DIALECT, DELTA("'content':'a\\ud83d'") DELTA("'content':'b'"));
    CHECK(heard);
    CHECK_TEXT(message_text(scratch, &heard->reply.message, BLOCK_TEXT), "a�b");
}

TEST(quirks, reasoning_details_go_back_whole) {
    Heard *heard =
        hear(&OPENAI_DIALECT,
             DETAIL("'type':'reasoning.text','text':'H'")
                 DETAIL("'type':'reasoning.text','text':'m','signature':'s'")
                     DETAIL("'type':'reasoning.encrypted','data':'x'") DELTA("'content':'Hi'"));
    CHECK(heard);
    heard->reply.message.dialect = "openai";
    CHECK_JSON(json_at(request_of(&OPENAI_DIALECT, &heard->reply.message, 1), "messages"),
               "[{'role':'assistant','content':'Hi','reasoning_details':[{'type':'reasoning.text',"
               "'text':'Hm','signature':'s'},{'type':'reasoning.encrypted','data':'x'}]}]");
}

TEST(quirks, a_response_fails_in_three_ways) {
    EACH (event, STRINGS("{'type':'error','code':'server_error','message':'Oh'}",
                         "{'type':'error','error':{'code':'server_error','message':'Oh'}}",
                         "{'type':'response.failed','response':{'error':{'message':'Oh'}}}")) {
        CHECK_FAILS(hear(&RESPONSES_DIALECT, *event), ERR_MODEL, "Oh");
        CHECK(problem->transient);
    }
}

TEST(quirks, an_image_stays_with_its_result_or_follows_the_last_one) {
    Block first[] = {{BLOCK_TOOL_RESULT, S("one"), "f.a:0"},
                     {BLOCK_PICTURE, S("GIF"), "f.a:0", .media_type = "image/gif"}};
    Block second = {BLOCK_TOOL_RESULT, S("two"), "b"};
    Message results[] = {{ROLE_USER, "", {first, 2}}, {ROLE_USER, "", {&second, 1}}};
    CHECK_JSON(json_at(request_of(&ANTHROPIC_DIALECT, results, 1), "messages"),
               "[{'role':'user','content':[{'type':'tool_result','tool_use_id':'f_a_0','content':"
               "[{'type':'text','text':'one'},{'type':'image','source':{'type':'base64',"
               "'media_type':'image/gif','data':'R0lG'}}]}]}]");
    CHECK_JSON(json_at(request_of(&RESPONSES_DIALECT, results, 1), "input"),
               "[{'type':'function_call_output','call_id':'f.a:0','output':[{'type':'input_text',"
               "'text':'one'},{'type':'input_image','detail':'auto',"
               "'image_url':'data:image/gif;base64,R0lG'}]}]");
    CHECK_JSON(json_at(request_of(&OPENAI_DIALECT, results, 2), "messages"),
               "[{'role':'tool','content':'one','tool_call_id':'f.a:0'},"
               "{'role':'tool','content':'two','tool_call_id':'b'},{'role':'user','content':"
               "[{'type':'text','text':'The images from those tool calls:'},"
               "{'type':'image_url','image_url':{'url':'data:image/gif;base64,R0lG'}}]}]");
}

#define FINISH(reason) "{'choices':[{'delta':{},'finish_reason':'" reason "'}]}\n"

TEST(quirks, content_may_be_a_list_of_parts_which_goes_back_as_one) {
    Heard *heard =
        hear(&OPENAI_DIALECT,
             DELTA("'content':[{'type':'thinking','thinking':[{'type':'text','text':'Hm'}]}]")
                 DELTA("'content':[{'type':'text','text':'H'}]") DELTA("'content':'i'"));
    CHECK(heard);
    CHECK_TEXT(heard->watched, "Hi");
    CHECK_JSON(json_at(request_of(&OPENAI_DIALECT, &heard->reply.message, 1), "messages"),
               "[{'role':'assistant','content':[{'type':'thinking','thinking':"
               "[{'type':'text','text':'Hm'}]},{'type':'text','text':'Hi'}]}]");
}

TEST(quirks, a_phase_goes_back) {
    Heard *heard =
        hear(&RESPONSES_DIALECT, "{'type':'response.output_item.done','item':{'type':'message',"
                                 "'phase':'commentary','content':[{'text':'Hi'}]}}\n"
                                 "{'type':'response.completed'}");
    CHECK(heard);
    CHECK_JSON(json_at(request_of(&RESPONSES_DIALECT, &heard->reply.message, 1), "input"),
               "[{'type':'message','role':'assistant','phase':'commentary','content':'Hi'}]");
}

TEST(quirks, calls_that_share_an_id_and_an_index_stay_apart) {
#define CALL(name) \
    DELTA("'tool_calls':[{'index':0,'id':'x','function':{'name':'" name "','arguments':'{}'}}]")
    Heard *heard = hear(&OPENAI_DIALECT, CALL("read") CALL("glob"));
    CHECK(heard);
    CHECK_TEXT(calls_of(&heard->reply), "x read {};c000000a1 glob {};");
}

TEST(quirks, a_finish_reason_may_mean_failure) {
    EACH (last, STRINGS(FINISH("error"), FINISH("insufficient_system_resource"), FINISH("abort"),
                        FINISH("function_call_filter: MALFORMED_FUNCTION_CALL"))) {
        CHECK_FAILS(hear(&OPENAI_DIALECT, *last), ERR_MODEL, "gave up");
        CHECK(problem->transient);
    }
    CHECK_TEXT(hear(&OPENAI_DIALECT, FINISH("model_length"))->reply.stop, STOP_CUT);
    CHECK_TEXT(hear(&OPENAI_DIALECT, FINISH("SAFETY"))->reply.stop, STOP_REFUSED);
    CHECK_TEXT(hear(&OPENAI_DIALECT, FINISH("eos"))->reply.stop, STOP_END);
}

TEST(quirks, reasoning_is_counted_once_wherever_it_is_reported) {
    EACH (counts,
          STRINGS("'completion_tokens':100,'total_tokens':150,"
                  "'completion_tokens_details':{'reasoning_tokens':70}",
                  "'completion_tokens':30,'total_tokens':150",
                  "'completion_tokens':30,'completion_tokens_details':{'reasoning_tokens':70}")) {
        Heard *heard = hear(&OPENAI_DIALECT,
                            arena_printf(scratch,
                                         "{'usage':{'prompt_tokens':50,'prompt_tokens_details':"
                                         "{'cached_tokens':20,'cache_write_tokens':25},%s}}",
                                         *counts));
        CHECK(heard);
        Usage usage = heard->reply.usage;
        CHECK(usage.input_tokens == 5 && usage.cache_read_tokens == 20);
        CHECK(usage.cache_write_tokens == 25 && usage.output_tokens == 100);
    }
}

TEST(quirks, a_body_removes_fields_at_any_depth) {
    SCOPED(Transcript) transcript = {0};
    SCOPED(Buf) body = {0};
    RequestOptions options = {
        "m", .reasoning = REASONING_BY_EFFORT, .effort = "low",
        .patches = {quoted("{'thinking':{'display':null},'output_config':null,'a':{'b':[1]}}")}};
    ANTHROPIC_DIALECT.write_request(&body, &transcript, &options);
    json_t *request = json_of(buf_slice(&body));
    CHECK_JSON(json_at(request, "thinking"), "{'type':'adaptive'}");
    CHECK_JSON(json_at(request, "a"), "{'b':[1]}");
    CHECK(!json_at(request, "output_config"));
}
