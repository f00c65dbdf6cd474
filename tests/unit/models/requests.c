#include "proto/api/tools.h"
#include "tests/unit/models/stream.h"

#define MESSAGE(role, dialect, ...) \
    ((Message){role, dialect, {(Block[]){__VA_ARGS__}, COUNT_OF(((Block[]){__VA_ARGS__}))}})
#define CACHED ",'cache_control':{'type':'ephemeral'}"

static Slice request_for(const Dialect *dialect, const Transcript *transcript, bool with_tools) {
    SCOPED(Buf) body = {0};
    SCOPED(Buf) tools = {0};
    if (with_tools) {
        dialect->write_tools(&tools, held(tools_describe((Strings){0})));
    }
    dialect->write_request(&body, transcript, &(RequestOptions){"a\"model", tools.data, 1000});
    return arena_copy(scratch, buf_slice(&body));
}

/* The request after each message of a conversation whose replies `author` wrote. */
static Slices requests(const Dialect *dialect, const char *author) {
    Message conversation[] = {
        MESSAGE(ROLE_SYSTEM, "", {BLOCK_TEXT, S("Be brief.")}),
        MESSAGE(ROLE_USER, "", {BLOCK_TEXT, S("a\0\"\\\n\x1b")}),
        MESSAGE(ROLE_ASSISTANT, author, {BLOCK_REASONING, S("hm"), .opaque = S("{\"sig\":1}")},
                {BLOCK_TOOL_CALL, S("{\"n\":1}"), "a", "read", .opaque = S("{\"sig\":2}")},
                {BLOCK_TOOL_CALL, S("{}"), "b", "glob"}),
        MESSAGE(ROLE_USER, "", {BLOCK_TOOL_RESULT, S("one"), "a"}),
        MESSAGE(ROLE_USER, "", {BLOCK_TOOL_RESULT, S("two"), "b", .is_error = true}),
        MESSAGE(ROLE_ASSISTANT, author, {BLOCK_TEXT, S("")}),
        MESSAGE(ROLE_USER, "", {BLOCK_TEXT, S("Go on.")}),
    };
    SCOPED(Transcript) transcript = {0};
    Slices bodies = {0};
    for (size_t i = 0; i < COUNT_OF(conversation); i++) {
        dialect->append(&transcript, &conversation[i]);
        *ARRAY_PUSH(scratch, &bodies) = request_for(dialect, &transcript, true);
    }
    return bodies;
}

static json_t *last_request(const Dialect *dialect, const char *author) {
    Slices bodies = requests(dialect, author);
    return json_of(bodies.items[bodies.count - 1]);
}

TEST(requests, anthropic_has_all_results_in_one_message_ahead_of_text) {
    json_t *request = last_request(&ANTHROPIC_DIALECT, "anthropic");
    CHECK_TEXT(json_text_at(request, "model"), "a\"model");
    CHECK_INT(json_int_at(request, "max_tokens"), 1000);
    CHECK_INT(json_array_size(json_at(request, "tools")), TOOL_COUNT);
    CHECK_JSON(json_at(request, "system"), "[{'type':'text','text':'Be brief.'" CACHED "}]");
    CHECK_JSON(json_at(request, "messages"),
               "[{'role':'user','content':[{'type':'text','text':'a\\u0000\\'\\\\\\n\\u001b'" CACHED
               "}]},"
               " {'role':'assistant','content':[{'sig':1},"
               "  {'type':'tool_use','id':'a','name':'read','input':{'n':1}},"
               "  {'type':'tool_use','id':'b','name':'glob','input':{}}]},"
               " {'role':'user','content':["
               "  {'type':'tool_result','tool_use_id':'a','content':'one'},"
               "  {'type':'tool_result','tool_use_id':'b','content':'two','is_error':true},"
               "  {'type':'text','text':'Go on.'" CACHED "}]}]");
}

TEST(requests, chat_completions_has_a_message_for_each_result) {
    json_t *request = last_request(&OPENAI_DIALECT, "openai");
    CHECK_JSON(json_at(request, "stream_options"), "{'include_usage':true}");
    CHECK_INT(json_array_size(json_at(request, "tools")), TOOL_COUNT);
    CHECK_JSON(json_at(request, "messages"),
               "[{'role':'system','content':'Be brief.'},"
               " {'role':'user','content':'a\\u0000\\'\\\\\\n\\u001b'},"
               " {'role':'assistant','content':null,'tool_calls':["
               "  {'id':'a','type':'function','extra_content':{'sig':2},"
               "   'function':{'name':'read','arguments':'{\\'n\\':1}'}},"
               "  {'id':'b','type':'function','function':{'name':'glob','arguments':'{}'}}],"
               "  'reasoning_details':{'sig':1}},"
               " {'role':'tool','content':'one','tool_call_id':'a'},"
               " {'role':'tool','content':'two','tool_call_id':'b'},"
               " {'role':'user','content':'Go on.'}]");
}

TEST(requests, another_dialects_opaque_blocks_are_left_out) {
    CHECK(!slice_contains(json_dump_in(scratch, last_request(&ANTHROPIC_DIALECT, "openai")),
                          S("\"sig\"")));
    CHECK(!slice_contains(json_dump_in(scratch, last_request(&OPENAI_DIALECT, "anthropic")),
                          S("\"sig\"")));
}

/* Providers leave the breakpoints out when they compare requests. */
static Slice without_breakpoints(Slice body) {
    SCOPED(Buf) plain = {0};
    Slice mark = quoted(CACHED);
    for (size_t at; (at = slice_find(body, mark)) != NOT_FOUND;) {
        buf_add(&plain, slice_head(body, at));
        body = slice_skip(body, at + mark.len);
    }
    buf_add(&plain, body);
    return arena_copy(scratch, buf_slice(&plain));
}

TEST(requests, each_is_json_and_starts_with_the_one_before) {
    const Dialect *dialects[] = {&ANTHROPIC_DIALECT, &OPENAI_DIALECT, &RESPONSES_DIALECT};
    for (size_t i = 0; i < COUNT_OF(dialects); i++) {
        Slice prefix = S("");
        Slices bodies = requests(dialects[i], dialects[i]->name);
        EACH (body, bodies) {
            CHECK(json_is_object(json_of(*body)));
            Slice plain = without_breakpoints(*body);
            CHECK_TEXT(slice_head(plain, prefix.len), prefix);
            prefix = plain;
            while (slice_take_suffix(&prefix, S("]}"))) {
            }
        }
    }
}

TEST(requests, an_aside_offers_no_tools) {
    CHECK(!json_at(json_of(request_for(&ANTHROPIC_DIALECT, &(Transcript){0}, false)), "tools"));
    CHECK(!json_at(json_of(request_for(&OPENAI_DIALECT, &(Transcript){0}, false)), "tools"));
}
