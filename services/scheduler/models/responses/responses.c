/* OpenAI's Responses API, used without state: every request replays the conversation. */
#include "proto/api/patch.h"
#include "services/scheduler/models/dialect.h"

#define NAME "responses"

static Endpoint own_endpoint(const Settings *settings) {
    return OPENAI_DIALECT.own_endpoint(settings);
}

static void address(Endpoint *endpoint, const Settings *settings, Arena *arena) {
    OPENAI_DIALECT.address(endpoint, settings, arena);
    endpoint->chat_url = arena_printf(arena, "%s/responses", endpoint->base_url);
}

static void open_item(Buf *out, const char *type) {
    buf_printf(out, "%s{\"type\":\"%s\"", out->len ? "," : "", type);
}

static void write_member(Buf *out, const char *name, Slice text) {
    buf_printf(out, ",\"%s\":", name);
    json_quote(out, text);
}

/* Plain text, or a list of parts if `owner` has images. */
static void write_content(Buf *out, const char *name, const Message *message, const Block *owner) {
    SCOPED(Buf) images = {0};
    EACH (block, message->blocks) {
        if (picture_belongs_to(block, owner)) {
            buf_add(&images, S(",{\"type\":\"input_image\",\"detail\":\"auto\",\"image_url\":"));
            picture_quote_url(&images, block);
            buf_add_byte(&images, '}');
        }
    }
    if (images.len) {
        buf_printf(out, ",\"%s\":[{\"type\":\"input_text\"", name);
        write_member(out, "text", owner->text);
        buf_printf(out, "}%s]", images.data);
    } else {
        write_member(out, name, owner->text);
    }
    buf_add_byte(out, '}');
}

/* Whether this call or result goes as a custom tool's, whichever way the call was made. */
static bool is_custom(const Transcript *transcript, const Block *block) {
    return (transcript->quirks & QUIRK_CUSTOM_TOOLS) && text_equal(block->tool, PATCH_TOOL);
}

static void append_user(Transcript *transcript, const Message *message, Slice text) {
    Buf *out = &transcript->messages;
    bool speaks = text.len > 0;
    EACH (block, message->blocks) {
        speaks = speaks || (text_equal(block->type, BLOCK_PICTURE) && text_empty(block->call_id));
        if (text_equal(block->type, BLOCK_TOOL_RESULT)) {
            open_item(out, is_custom(transcript, block) ? "custom_tool_call_output"
                                                        : "function_call_output");
            write_member(out, "call_id", slice_of(block->call_id));
            write_content(out, "output", message, block);
        }
    }
    if (speaks) {
        open_item(out, "message");
        write_member(out, "role", S(ROLE_USER));
        write_content(out, "content", message, &(Block){.text = text});
    }
}

static void write_call(Transcript *transcript, const Block *call) {
    Buf *out = &transcript->messages;
    bool custom = is_custom(transcript, call);
    open_item(out, custom ? "custom_tool_call" : "function_call");
    write_member(out, "call_id", slice_of(call->call_id));
    write_member(out, "name", slice_of(call->tool));
    if (custom) {
        OWNED(json_t) arguments = json_parse(call->text, IGNORE_ERROR);
        write_member(out, "input", json_slice_at(arguments, PATCH_ARGUMENT));
    } else {
        write_member(out, "arguments", call->text);
    }
}

/*
 * Calls and text go back without their item ids, which would tie them to reasoning that may have
 * been dropped. Reasoning is refused unless something follows it.
 */
static void append_assistant(Transcript *transcript, const Message *message) {
    Buf *out = &transcript->messages;
    SCOPED(Buf) reasoning = {0};
    EACH (block, message->blocks) {
        bool call = text_equal(block->type, BLOCK_TOOL_CALL);
        if (text_equal(block->type, BLOCK_REASONING)) {
            if (block->opaque.len && text_equal(message->dialect, NAME)) {
                buf_printf(&reasoning, ",%.*s", SLICE_ARG(block->opaque));
            }
        } else if (call || block->text.len) {
            buf_add(out, slice_skip(buf_slice(&reasoning), out->len ? 0 : 1));
            buf_clear(&reasoning);
            if (call) {
                write_call(transcript, block);
            } else {
                open_item(out, "message");
                write_member(out, "role", S(ROLE_ASSISTANT));
                write_member(out, "content", block->text);
            }
            if (!text_empty(block->label)) {
                write_member(out, "phase", slice_of(block->label));
            }
            buf_add_byte(out, '}');
        }
    }
}

static void append(Transcript *transcript, const Message *message) {
    SCOPED(Arena) arena = {0};
    Slice text = message_text(&arena, message, BLOCK_TEXT);
    if (text_equal(message->role, ROLE_SYSTEM)) {
        buf_add_text(&transcript->system, transcript->system.len ? "\n\n" : "");
        buf_add(&transcript->system, text);
    } else if (text_equal(message->role, ROLE_USER)) {
        append_user(transcript, message, text);
    } else {
        append_assistant(transcript, message);
    }
}

static json_t *custom_tool(const json_t *tool) {
    return json_pack("{ss sO sO s{ss ss sO}}", "type", "custom", "name", json_at(tool, "name"),
                     "description", json_at(tool, "description"), "format", "type", "grammar",
                     "syntax", "lark", "definition", json_at(tool, "grammar"));
}

/* Strict mode, the default here, would make every optional argument a required one. */
static void write_tools(Buf *out, const json_t *offered) {
    OWNED(json_t) tools = json_array();
    JSON_EACH (tool, offered) {
        if (json_at(tool, "grammar")) {
            json_array_append_new(tools, custom_tool(tool));
            continue;
        }
        JsonMember members[] = {
            {"type", json_string("function")},
            {"name", json_incref(json_at(tool, "name"))},
            {"description", json_text(json_slice_at(tool, "description"))},
            {"parameters", json_incref(json_at(tool, "input_schema"))},
            {"strict", json_false()},
        };
        json_array_append_new(tools, JSON_FROM(members));
    }
    json_write(out, tools);
}

static void write_request(Buf *out, const Transcript *transcript, const RequestOptions *options) {
    json_t *fields = json_pack("{sb sb s[s] ss}", "stream", true, "store", false, "include",
                               "reasoning.encrypted_content", "model", options->id);
    if (options->reasoning == REASONING_NONE) {
        json_object_del(fields, "include");
    }
    if (!text_empty(options->effort)) {
        json_t *reasoning = json_pack("{ss}", "effort", options->effort);
        if (!(transcript->quirks & QUIRK_NO_SUMMARIES)) {
            json_object_set_new(reasoning, "summary", json_string("auto"));
        }
        json_object_set_new(fields, "reasoning", reasoning);
    }
    request_add_cache_key(fields, transcript, options);
    request_open(out, fields, options);
    if (transcript->system.len) {
        write_member(out, "instructions", buf_slice(&transcript->system));
    }
    buf_add(out, S(",\"input\":["));
    buf_add(out, buf_slice(&transcript->messages));
    buf_add(out, S("]}"));
}

static bool add_parts(ReplyDraft *reply, BlockDraft *block, const json_t *parts, Error *err) {
    JSON_EACH (item, parts) {
        if (!reply_add_text(reply, block, json_slice_at(item, "text"), err)) {
            return false;
        }
    }
    return true;
}

/* Some servers send no deltas, and only the finished item has the true encrypted reasoning. */
static bool finish_item(ReplyDraft *reply, BlockDraft *block, json_t *item, Error *err) {
    Slice encrypted = json_slice_at(item, "encrypted_content");
    if (encrypted.len && !block->opaque) {
        json_object_del(item, "status");
        block->opaque = json_incref(item);
    }
    return reply_count(reply, encrypted.len, err) &&
           (block->text.len ||
            (reply_add_text(reply, block,
                            json_slice_at(item, block->argument ? "input" : "arguments"), err) &&
             add_parts(reply, block, json_at(item, "summary"), err) &&
             add_parts(reply, block, json_at(item, "content"), err)));
}

static bool take_item(ReplyDraft *reply, int64_t index, json_t *item, bool done, Error *err) {
    Slice kind = json_slice_at(item, "type");
    bool custom = slice_is(kind, "custom_tool_call");
    const char *type = slice_is(kind, "message")                   ? BLOCK_TEXT
                       : slice_is(kind, "function_call") || custom ? BLOCK_TOOL_CALL
                       : slice_is(kind, "reasoning")               ? BLOCK_REASONING
                                                                   : NULL;
    if (!type) {
        return true;
    }
    BlockDraft *block = reply_find_block(reply, index);
    block = block ? block : reply_add_block(reply, type, index, err);
    if (!block) {
        return false;
    }
    block->argument = custom ? PATCH_ARGUMENT : NULL;
    if (!*block->call_id) {
        block->call_id = arena_text(&reply->arena, json_slice_at(item, "call_id"));
    }
    if (!*block->tool) {
        block->tool = arena_text(&reply->arena, json_slice_at(item, "name"));
    }
    if (json_slice_at(item, "phase").len) {
        block->label = arena_text(&reply->arena, json_slice_at(item, "phase"));
    }
    return !done || finish_item(reply, block, item, err);
}

/* Items are matched by their place, as one gateway changes their ids from event to event. */
static bool take_event(ReplyDraft *reply, Slice data, Error *err) {
    OWNED(json_t) event = reply_parse_event(reply, data, err);
    if (!event) {
        return false;
    }
    Slice type = json_slice_at(event, "type");
    int64_t index = json_int_at(event, "output_index");
    BlockDraft *block = reply_find_block(reply, index);
    const json_t *response = json_at(event, "response");
    if (slice_starts_with(type, S("response.output_item."))) {
        bool done = slice_ends_with(type, S(".done"));
        return take_item(reply, index, json_at(event, "item"), done, err);
    }
    if (block && slice_ends_with(type, S(".delta"))) {
        reply->stop = slice_is(type, "response.refusal.delta") ? STOP_REFUSED : reply->stop;
        return reply_add_text(reply, block, json_slice_at(event, "delta"), err);
    }
    if (block && block->text.len && slice_is(type, "response.reasoning_summary_part.added")) {
        return reply_add_text(reply, block, S("\n\n"), err);
    }
    if (slice_is(type, "error") || slice_is(type, "response.failed")) {
        OWNED(json_t) flat = json_pack("{sO}", "error", event);
        reply_take_usage(reply, json_at(response, "usage"), "input", "output");
        refusal_in_stream(response ? response : flat, err);
        return false;
    }
    if (slice_is(type, "response.completed") || slice_is(type, "response.incomplete")) {
        reply_take_usage(reply, json_at(response, "usage"), "input", "output");
        reply->stop = slice_is(type, "response.incomplete") ? STOP_CUT : reply->stop;
        reply->complete =
            reply_stop(reply, json_slice_at(response, "incomplete_details.reason"), err);
        return reply->complete;
    }
    return true;
}

const Dialect RESPONSES_DIALECT = {
    .name = NAME,
    .default_model = "gpt-6.2-sol",
    .transcribes = true,
    .quirks = QUIRK_CACHE_KEY,
    .own_endpoint = own_endpoint,
    .address = address,
    .append = append,
    .write_tools = write_tools,
    .write_request = write_request,
    .take_event = take_event,
};
