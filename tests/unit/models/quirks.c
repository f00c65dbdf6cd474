/* What servers do beside the main road, and what is not text. */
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
                     {BLOCK_IMAGE, S("GIF"), "f.a:0", .media_type = "image/gif"}};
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
