/* Whatever a model's server sends must be fit to store, and to send to any other. */
#include "common/base/utf8.h"
#include "services/scheduler/models/dialect.h"
#include "tests/fuzz/fuzz.h"

#define ADDRESS_OF(name, dialect) &dialect,
static const Dialect *const DIALECTS[] = {EACH_DIALECT(ADDRESS_OF)};

/* A digit that picks the dialect, and then an event a line. */
FUZZ_SEEDS(dialects) {
    seed_quoted(
        "0{'type':'message_start','message':{'usage':{'input_tokens':9,'cache_read_input_tokens':1}"
        "}}\n"
        "{'type':'content_block_start','index':0,'content_block':{'type':'thinking'}}\n"
        "{'type':'content_block_delta','index':0,'delta':{'type':'thinking_delta','thinking':'Hm'}}"
        "\n"
        "{'type':'content_block_delta','index':0,'delta':{'type':'signature_delta','signature':'s'}"
        "}\n"
        "{'type':'content_block_start','index':1,'content_block':{'type':'text','text':'\\ud83d'}}"
        "\n"
        "{'type':'content_block_delta','index':1,'delta':{'type':'text_delta','text':'\\ude00'}}\n"
        "{'type':'content_block_start','index':2,'content_block':{'type':'tool_use','id':'a','name'"
        ":'read'}}\n"
        "{'type':'content_block_delta','index':2,'delta':{'type':'input_json_delta','partial_json':"
        "'{}'}}\n"
        "{'type':'message_delta','delta':{'stop_reason':'max_tokens'},'usage':{'output_tokens':2}}"
        "\n"
        "{'type':'message_stop'}");
    seed_quoted(
        "1{'choices':[{'delta':{'reasoning_content':'Hm','content':'a\\u0000\\ud83d'}}]}\n"
        "{'choices':[{'delta':{'content':'\\ude00'}}]}\n"
        "{'choices':[{'delta':{'tool_calls':[{'index':0,'id':'a','function':{'name':'read'}}]}}]}\n"
        "{'choices':[{'delta':{'tool_calls':[{'function':{'arguments':'{\\'n\\':[1]}'}}]}}]}\n"
        "{'choices':[{'finish_reason':'length'}],'usage':{'prompt_tokens':9,'completion_tokens':2}}"
        "\n"
        "[DONE]");
    seed_quoted(
        "2{'type':'response.output_item.done','item':{'type':'reasoning','encrypted_content':'e'}}"
        "\n"
        "{'type':'response.output_item.added','output_index':1,'item':{'type':'message'}}\n"
        "{'type':'response.output_text.delta','output_index':1,'delta':'Hi'}\n"
        "{'type':'response.output_item.done','output_index':2,"
        "'item':{'type':'function_call','call_id':'a','name':'read','arguments':'{}'}}\n"
        "{'type':'response.completed','response':{'usage':{'input_tokens':9,'output_tokens':2}}}");
    seed_quoted("1{'error':{'type':'overloaded_error','code':429,'message':'Try again in 2s'}}");
}

static void check_delta(void *arg, const char *block_type, Slice text) {
    REQUIRE(text.len && utf8_valid(text));
}

static void check_block(const Block *block) {
    REQUIRE(utf8_valid(block->text));
    if (text_equal(block->type, BLOCK_TOOL_CALL)) {
        OWNED(json_t) arguments = json_parse(block->text, problem);
        REQUIRE(json_is_object(arguments) && *block->call_id);
        REQUIRE(*block->tool && slice_is_word(slice_of(block->tool), "_-"));
    }
}

static void check_request(const Dialect *dialect, const Message *reply) {
    SCOPED(Transcript) transcript = {0};
    Message prompt = message_of_text(scratch, ROLE_USER, S("Go on."));
    dialect->append(&transcript, &prompt);
    dialect->append(&transcript, reply);
    dialect->append(&transcript, &prompt);
    SCOPED(Buf) request = {0};
    dialect->write_request(&request, &transcript, &(RequestOptions){"model", NULL, 100});
    OWNED(json_t) parsed = json_loadb(request.data, request.len, JSON_ALLOW_NUL, NULL);
    REQUIRE(json_is_object(parsed));
}

FUZZ_TARGET(dialects) {
    const Dialect *dialect = DIALECTS[take_choice(&input, COUNT_OF(DIALECTS))];
    SCOPED(ReplyDraft) draft = {check_delta};
    while (input.len) {
        if (!dialect->take_event(&draft, exact(slice_split(&input, '\n')), problem)) {
            REQUIRE(*problem->code && *problem->message && problem->retry_after_ms >= 0);
            return;
        }
    }
    draft.complete = true; /* as for an endpoint that has no closing event */
    ModelReply reply;
    REQUIRE(reply_finish(&draft, 0, scratch, &reply, problem));
    usage_settle(&reply.usage, &(Price){3, 15, 0.3, 3.75, true});
    REQUIRE(usage_tokens(&reply.usage) >= 0 && reply.usage.cost_micros >= 0);
    reply.message.dialect = dialect->name;
    Slice stored = wire_encode_in(scratch, &WIRE_MESSAGE, &reply.message);
    const Message *loaded = wire_decode(scratch, &WIRE_MESSAGE, stored, problem);
    REQUIRE(loaded && loaded->blocks.count == reply.message.blocks.count);
    EACH (block, loaded->blocks) {
        check_block(block);
    }
    for (size_t i = 0; i < COUNT_OF(DIALECTS); i++) {
        check_request(DIALECTS[i], loaded);
    }
}
