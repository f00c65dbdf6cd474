/* OpenAI's Chat Completions, and the many servers that speak it with an accent. */
#include "common/base/json_quote.h"
#include "services/scheduler/models/dialect.h"

#define NAME "openai"
#define DEFAULT_URL "https://api.openai.com/v1"

/* Text and reasoning have no index here; these keep them apart from the tool calls. */
enum {
    TEXT_INDEX = -1,
    REASONING_INDEX = -2,
};

static Endpoint own_endpoint(const Settings *settings) {
    const char *url = *settings->openai_base_url ? settings->openai_base_url : DEFAULT_URL;
    return (Endpoint){url, settings->openai_api_key, "OPENAI_BASE_URL", "OPENAI_API_KEY",
                      text_equal(url, DEFAULT_URL)};
}

static void address(Endpoint *endpoint, const Settings *settings, Arena *arena) {
    endpoint->chat_url = arena_printf(arena, "%s/chat/completions", endpoint->base_url);
    endpoint->models_url = arena_printf(arena, "%s/models", endpoint->base_url);
    if (*endpoint->key) {
        strings_add(arena, &endpoint->headers,
                    arena_printf(arena, "Authorization: Bearer %s", endpoint->key));
    }
}

static void open_message(Buf *out, const char *role, Slice content) {
    buf_printf(out, "%s{\"role\":\"%s\",\"content\":", out->len ? "," : "", role);
    if (content.data) {
        json_quote(out, content);
    } else {
        buf_add(out, S("null"));
    }
}

static void write_call(Buf *out, const Message *message, const Block *call) {
    buf_add_text(out, out->len ? ",{\"id\":" : "{\"id\":");
    json_quote(out, slice_of(call->call_id));
    buf_add(out, S(",\"type\":\"function\",\"function\":{\"name\":"));
    json_quote(out, slice_of(call->tool));
    buf_add(out, S(",\"arguments\":"));
    json_quote(out, call->text);
    buf_add_byte(out, '}');
    if (call->opaque.len && text_equal(message->dialect, NAME)) {
        buf_printf(out, ",\"extra_content\":%.*s", SLICE_ARG(call->opaque));
    }
    buf_add_byte(out, '}');
}

static void write_image(Buf *parts, const Block *image) {
    buf_add(parts, S(",{\"type\":\"image_url\",\"image_url\":{\"url\":"));
    image_quote_url(parts, image);
    buf_add(parts, S("}}"));
}

static void write_with_images(Buf *out, Slice text, const Buf *images) {
    buf_add_text(out, out->len ? "," : "");
    buf_add(out, S("{\"role\":\"user\",\"content\":[{\"type\":\"text\",\"text\":"));
    json_quote(out, text);
    buf_add_byte(out, '}');
    buf_add(out, buf_slice(images));
    buf_add(out, S("]}"));
}

/* A tool message takes no images, so they follow the last result in a message of the user's. */
static void write_postponed(Buf *out, const Transcript *transcript) {
    if (transcript->postponed.len) {
        write_with_images(out, S("The images from those tool calls:"), &transcript->postponed);
    }
}

static void write_reasoning_details(Buf *out, const Message *message) {
    EACH (block, message->blocks) {
        if (text_equal(block->type, BLOCK_REASONING) && block->opaque.len &&
            text_equal(message->dialect, NAME)) {
            buf_printf(out, ",\"reasoning_details\":%.*s", SLICE_ARG(block->opaque));
        }
    }
}

static void append(Transcript *transcript, const Message *message) {
    SCOPED(Arena) arena = {0};
    SCOPED(Buf) calls = {0};
    SCOPED(Buf) images = {0};
    bool answers = false;
    Buf *out = &transcript->messages;
    if (text_equal(message->role, ROLE_SYSTEM)) {
        buf_add_text(&transcript->system, transcript->system.len ? "\n\n" : "");
        buf_add(&transcript->system, message_text(&arena, message, BLOCK_TEXT));
        return;
    }
    EACH (block, message->blocks) {
        if (text_equal(block->type, BLOCK_TOOL_CALL)) {
            write_call(&calls, message, block);
        } else if (text_equal(block->type, BLOCK_IMAGE)) {
            write_image(text_empty(block->call_id) ? &images : &transcript->postponed, block);
        } else if (text_equal(block->type, BLOCK_TOOL_RESULT)) {
            answers = true;
            open_message(out, "tool", block->text);
            buf_add(out, S(",\"tool_call_id\":"));
            json_quote(out, slice_of(block->call_id));
            buf_add_byte(out, '}');
        }
    }
    Slice text = message_text(&arena, message, BLOCK_TEXT);
    if (!answers) {
        write_postponed(out, transcript);
        buf_clear(&transcript->postponed);
    }
    if (images.len) {
        write_with_images(out, text, &images);
    } else if (text.len || calls.len) {
        open_message(out, message->role, text.len ? text : (Slice){0});
        if (calls.len) {
            buf_printf(out, ",\"tool_calls\":[%s]", calls.data);
        }
        write_reasoning_details(out, message);
        buf_add_byte(out, '}');
    }
}

static void write_tools(Buf *out, const json_t *offered) {
    OWNED(json_t) tools = json_array();
    for (size_t i = 0; i < json_array_size(offered); i++) {
        const json_t *tool = json_array_get(offered, i);
        json_array_append_new(tools, json_pack("{ss s{sO sO sO}}", "type", "function", "function",
                                               "name", json_at(tool, "name"), "description",
                                               json_at(tool, "description"), "parameters",
                                               json_at(tool, "input_schema")));
    }
    json_write(out, tools);
}

/* No output limit is sent: servers disagree on its name, and all have a default. */
static void write_request(Buf *out, const Transcript *transcript, const RequestOptions *options) {
    buf_add(out, S("{\"model\":"));
    json_quote(out, slice_of(options->id));
    buf_add(out, S(",\"stream\":true,\"stream_options\":{\"include_usage\":true}"));
    if (options->tools) {
        buf_add(out, S(",\"tools\":"));
        buf_add_text(out, options->tools);
    }
    buf_add(out, S(",\"messages\":["));
    /* Many chat templates take only one system message, and only in first place. */
    if (transcript->system.len) {
        buf_add(out, S("{\"role\":\"system\",\"content\":"));
        json_quote(out, buf_slice(&transcript->system));
        buf_add_text(out, transcript->messages.len ? "}," : "}");
    }
    buf_add(out, buf_slice(&transcript->messages));
    write_postponed(out, transcript);
    buf_add(out, S("]}"));
}

static bool take_text(ReplyDraft *reply, const char *type, int64_t index, Slice text, Error *err) {
    if (text.len == 0) {
        return true;
    }
    BlockDraft *block = reply_find_block(reply, index);
    block = block ? block : reply_add_block(reply, type, index, err);
    return block && reply_add_text(reply, block, text, err);
}

/* Returns the field in which `piece` goes on from `last`, or NULL if it is a new detail. */
static const char *continued_field(const json_t *last, const json_t *piece) {
    const char *type = json_text_at(piece, "type");
    if (!text_equal(type, json_text_at(last, "type")) ||
        json_int_at(piece, "index") != json_int_at(last, "index")) {
        return NULL;
    }
    return text_equal(type, "reasoning.text")      ? "text"
           : text_equal(type, "reasoning.summary") ? "summary"
                                                   : NULL;
}

/* OpenRouter streams these in pieces, and wants them back whole. */
static bool take_detail(ReplyDraft *reply, json_t *piece, Error *err) {
    BlockDraft *block = reply_find_block(reply, REASONING_INDEX);
    block = block ? block : reply_add_block(reply, BLOCK_REASONING, REASONING_INDEX, err);
    if (!block || !reply_count(reply, json_dumpb(piece, NULL, 0, JSON_COMPACT), err)) {
        return false;
    }
    block->opaque = block->opaque ? block->opaque : json_array();
    json_t *last = json_array_get(block->opaque, json_array_size(block->opaque) - 1);
    const char *field = continued_field(last, piece);
    if (!field) {
        json_array_append(block->opaque, piece);
        return true;
    }
    SCOPED(Buf) joined = {0};
    buf_add(&joined, json_slice_at(last, field));
    reply_join(reply, &joined, json_slice_at(piece, field));
    json_object_set_new(last, field, json_text(buf_slice(&joined)));
    if (json_slice_at(piece, "signature").len) {
        json_object_set(last, "signature", json_at(piece, "signature"));
    }
    return true;
}

/* Some servers leave out the index or reuse it, so a new id begins a new call too. */
static bool take_call(ReplyDraft *reply, const json_t *delta, Error *err) {
    int64_t index = max_int(json_int_at(delta, "index"), 0);
    const char *id = json_text_at(delta, "id");
    BlockDraft *call = reply_find_block(reply, index);
    if (!call || (*id && *call->call_id && !text_equal(id, call->call_id))) {
        call = reply_add_block(reply, BLOCK_TOOL_CALL, index, err);
    }
    if (!call) {
        return false;
    }
    Slice name = json_slice_at(delta, "function.name");
    if (*id && !*call->call_id) {
        call->call_id = arena_text(&reply->arena, slice_of(id));
    }
    if (name.len && !*call->tool) {
        call->tool = arena_text(&reply->arena, name);
    }
    if (!call->opaque && json_is_object(json_at(delta, "extra_content"))) {
        call->opaque = json_incref(json_at(delta, "extra_content"));
    }
    const json_t *arguments = json_at(delta, "function.arguments");
    Slice text = json_is_object(arguments) ? json_dump_in(&reply->arena, arguments)
                                           : json_slice_at(arguments, "");
    return reply_add_text(reply, call, text, err);
}

static bool take_choice(ReplyDraft *reply, const json_t *choice, Error *err) {
    Slice finish = json_slice_at(choice, "finish_reason");
    Slice refusal = json_slice_at(choice, "delta.refusal");
    reply->stopped = reply->stopped || finish.len > 0;
    if (slice_is(finish, "length")) {
        reply->stop = STOP_CUT;
    } else if (slice_is(finish, "content_filter") || refusal.len) {
        reply->stop = STOP_REFUSED;
    }
    Slice reasoning = json_slice_at(choice, "delta.reasoning_content");
    reasoning = reasoning.len ? reasoning : json_slice_at(choice, "delta.reasoning");
    Slice text = refusal.len ? refusal : json_slice_at(choice, "delta.content");
    if (!take_text(reply, BLOCK_REASONING, REASONING_INDEX, reasoning, err) ||
        !take_text(reply, BLOCK_TEXT, TEXT_INDEX, text, err)) {
        return false;
    }
    const json_t *details = json_at(choice, "delta.reasoning_details");
    for (size_t i = 0; i < json_array_size(details); i++) {
        if (!take_detail(reply, json_array_get(details, i), err)) {
            return false;
        }
    }
    const json_t *calls = json_at(choice, "delta.tool_calls");
    for (size_t i = 0; i < json_array_size(calls); i++) {
        if (!take_call(reply, json_array_get(calls, i), err)) {
            return false;
        }
    }
    return true;
}

static bool take_event(ReplyDraft *reply, Slice data, Error *err) {
    if (slice_is(slice_trim(data), "[DONE]")) {
        reply->complete = true;
        return true;
    }
    OWNED(json_t) chunk = reply_parse_event(reply, data, err);
    const json_t *usage = json_at(chunk, "usage");
    if (json_is_object(usage)) {
        int64_t cached = max_int(json_int_at(usage, "prompt_tokens_details.cached_tokens"), 0);
        reply->usage = (Usage){
            .input_tokens = max_int(json_int_at(usage, "prompt_tokens"), cached) - cached,
            .output_tokens = json_int_at(usage, "completion_tokens"),
            .cache_read_tokens = cached,
        };
    }
    return chunk && take_choice(reply, json_array_get(json_at(chunk, "choices"), 0), err);
}

const Dialect OPENAI_DIALECT = {
    .name = NAME,
    .default_model = "gpt-5.4",
    .transcribes = true,
    .own_endpoint = own_endpoint,
    .address = address,
    .append = append,
    .write_tools = write_tools,
    .write_request = write_request,
    .take_event = take_event,
};
