#include "tests/unit/models/stream.h"

#define DELTA(fields) "{'choices':[{'delta':{" fields "}}]}\n"
#define CALL(fields) DELTA("'tool_calls':[{" fields "}]")
#define FINISH(reason) "{'choices':[{'delta':{},'finish_reason':'" reason "'}]}\n"
#define BLOCK(index, fields) \
    "{'type':'content_block_start','index':" #index ",'content_block':{" fields "}}\n"
#define MORE(index, fields) \
    "{'type':'content_block_delta','index':" #index ",'delta':{" fields "}}\n"
#define STOP(reason) \
    "{'type':'message_delta','delta':{'stop_reason':'" reason "'}}\n{'type':'message_stop'}\n"

#define EVENTS(...) joined(STRINGS(__VA_ARGS__))

static const char *joined(Strings events) {
    const char *lines = "";
    EACH (event, events) {
        lines = arena_printf(scratch, "%s%s", lines, *event);
    }
    return lines;
}

static const ModelReply *reply_to(const Dialect *dialect, const char *lines) {
    const Heard *heard = hear(dialect, lines);
    CHECK(heard);
    return &heard->reply;
}

static const ModelReply *chat(const char *lines) {
    return reply_to(&OPENAI_DIALECT, lines);
}

static const ModelReply *messages(const char *lines) {
    return reply_to(&ANTHROPIC_DIALECT, lines);
}

TEST(chat_completions, interleaved_calls_go_by_index) {
    const char *lines = EVENTS(
        "{'choices':[]}\n", CALL("'index':1,'id':'a','function':{'name':'read','arguments':'{'}"),
        CALL("'index':2,'id':'b','function':{'name':'glob','arguments':'{'}"),
        CALL("'index':1,'function':{'name':'','arguments':'\\'n\\':1}'}"),
        CALL("'index':2,'id':'b','function':{'arguments':'}'}"));
    CHECK_TEXT(calls_of(chat(lines)), quoted("a read {'n':1};b glob {};"));
}

TEST(chat_completions, a_new_id_begins_a_call_whatever_the_index) {
    const char *lines = EVENTS(
        CALL("'id':'a','function':{'name':'read','arguments':'{}'}"),
        CALL("'index':0,'id':'b','function':{'name':'glob','arguments':{'n':1}}"), FINISH("stop"));
    CHECK_TEXT(calls_of(chat(lines)), quoted("a read {};b glob {'n':1};"));
}

TEST(chat_completions, calls_without_ids_get_distinct_ones) {
    const char *lines = EVENTS(CALL("'index':0,'function':{'name':'read'}"),
                               CALL("'index':1,'function':{'name':'glob'}"));
    CHECK_TEXT(calls_of(chat(lines)), "c000000a0 read {};c000000a1 glob {};");
}

TEST(chat_completions, unusable_arguments_become_an_object_and_a_fault) {
    const char *cases[][2] = {
        {CALL("'id':'a','function':{'name':'x','arguments':'{\\'n'}"), "not valid JSON"},
        {CALL("'id':'a','function':{'name':'x','arguments':'[1]'}"), "must be a JSON object"},
        {CALL("'id':'a','function':{'name':'x','arguments':'{'}") FINISH("length"), "output limit"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        const ModelReply *reply = chat(cases[i][0]);
        CHECK_TEXT(calls_of(reply), "a x {};");
        CHECK_HAS(reply->message.blocks.items[0].fault, cases[i][1]);
    }
}

TEST(chat_completions, nul_and_half_a_surrogate_pair_are_kept_as_text) {
    const ModelReply *reply = chat(EVENTS(
        DELTA("'content':'a\\u0000b\\ud83d'"),
        CALL("'id':'a','function':{'name':'x','arguments':'{\\'n\\':\\'\\\\udc00\\\\u0000\\'}'}")));
    CHECK_TEXT(reply->message.blocks.items[0].text, S("a\0b\xEF\xBF\xBD"));
    CHECK_TEXT(calls_of(reply), quoted("a x {'n':'\xEF\xBF\xBD\\u0000'};"));
}

TEST(chat_completions, reasoning_goes_by_either_name) {
    const ModelReply *reply = chat(DELTA("'reasoning':'one '") DELTA("'reasoning_content':'two'"));
    CHECK_TEXT(message_text(scratch, &reply->message, BLOCK_REASONING), "one two");
}

TEST(chat_completions, stop_reasons) {
    CHECK_TEXT(chat(FINISH("length"))->stop, STOP_CUT);
    CHECK_TEXT(chat(FINISH("content_filter"))->stop, STOP_REFUSED);
    CHECK_TEXT(chat(DELTA("'refusal':'no'") FINISH("stop"))->stop, STOP_REFUSED);
}

TEST(chat_completions, errors_inside_a_stream_fail_it) {
    CHECK_FAILS(
        hear(&OPENAI_DIALECT, DELTA("'content':'x'") "{'error':{'code':502,'message':'gone'}}"),
        ERR_MODEL, "gone");
    CHECK(problem->transient);
    CHECK_FAILS(hear(&OPENAI_DIALECT, "{'error':{'code':400,'message':'bad'}}"), ERR_MODEL, "bad");
    CHECK(!problem->transient);
    CHECK_FAILS(hear(&OPENAI_DIALECT, "{'choices':["), ERR_MODEL, "bad JSON");
}

TEST(chat_completions, a_reply_has_a_limit_of_parts) {
    SCOPED(Buf) lines = {0};
    for (int i = 0; i <= REPLY_BLOCKS_MAX; i++) {
        buf_printf(&lines, CALL("'index':%d"), i);
    }
    CHECK_FAILS(hear(&OPENAI_DIALECT, buf_text(&lines)), ERR_MODEL, "parts");
}

TEST(anthropic, signed_and_redacted_thinking_is_kept_and_the_unknown_skipped) {
    const char *lines =
        EVENTS(BLOCK(0, "'type':'thinking','thinking':''"), MORE(0, "'thinking':'hm'"),
               MORE(0, "'signature':'sig'"), BLOCK(1, "'type':'redacted_thinking','data':'xyz'"),
               BLOCK(2, "'type':'novelty'"), MORE(2, "'text':'unseen'"), "{'type':'novelty'}\n",
               BLOCK(3, "'type':'thinking','thinking':'unsigned'"), STOP("end_turn"));
    Blocks blocks = messages(lines)->message.blocks;
    CHECK_INT(blocks.count, 3);
    CHECK_JSON(json_of(blocks.items[0].opaque),
               "{'type':'thinking','thinking':'hm','signature':'sig'}");
    CHECK_JSON(json_of(blocks.items[1].opaque), "{'type':'redacted_thinking','data':'xyz'}");
    CHECK_TEXT(blocks.items[2].opaque, "");
}

TEST(anthropic, stop_reasons) {
    CHECK_TEXT(messages(STOP("tool_use"))->stop, STOP_END);
    CHECK_TEXT(messages(STOP("max_tokens"))->stop, STOP_CUT);
    CHECK_TEXT(messages(STOP("pause_turn"))->stop, STOP_PAUSED);
    CHECK_TEXT(messages(STOP("refusal"))->stop, STOP_REFUSED);
    CHECK_FAILS(hear(&ANTHROPIC_DIALECT, STOP("schema_enforcement_failed")), ERR_MODEL,
                "schema_enforcement_failed");
}

TEST(anthropic, a_call_cut_before_its_arguments_is_not_taken_for_one_without_any) {
    const ModelReply *reply =
        messages(BLOCK(0, "'type':'tool_use','id':'a','name':'x','input':{}") STOP("max_tokens"));
    CHECK_HAS(reply->message.blocks.items[0].fault, "output limit");
}

TEST(anthropic, an_overload_inside_a_stream_is_worth_a_retry) {
    CHECK_FAILS(hear(&ANTHROPIC_DIALECT,
                     "{'type':'error','error':{'type':'overloaded_error','message':'Overloaded'}}"),
                ERR_MODEL, "Overloaded");
    CHECK(problem->transient);
}
