/* OpenAI's Chat Completions, and the many servers that speak it with an accent. */
#include "services/scheduler/models/dialect.h"

#define NAME "openai"
#define DEFAULT_URL "https://api.openai.com/v1"
#define ROLE_TOOL "tool"
/* The two ways in which servers stream reasoning that they want back. */
#define AS_FIELD "reasoning_content"
#define AS_PART "thinking"
/* Google documents this for calls that none of its models made. */
#define DUMMY_SIGNATURE "{\"google\":{\"thought_signature\":\"skip_thought_signature_validator\"}}"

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

static void open_message(Buf *out, const char *role) {
    buf_printf(out, "%s{\"role\":\"%s\",\"content\":", out->len ? "," : "", role);
}

static void write_text_part(Buf *out, Slice text) {
    buf_add(out, S("{\"type\":\"text\",\"text\":"));
    json_quote(out, text);
    buf_add_byte(out, '}');
}

static void write_image(Buf *parts, const Block *image) {
    buf_add(parts, S(",{\"type\":\"image_url\",\"image_url\":{\"url\":"));
    picture_quote_url(parts, image);
    buf_add(parts, S("}}"));
}

/* Only a part can hold a breakpoint, and not every server takes parts. */
static void write_content(Transcript *transcript, Slice text, Slice images) {
    Buf *out = &transcript->messages;
    bool cached = transcript->quirks & QUIRK_CACHE_BREAKPOINTS;
    if (!images.len && (!cached || !slice_trim(text).len)) {
        json_quote(out, text);
        return;
    }
    buf_add_byte(out, '[');
    write_text_part(out, text);
    transcript_mark(transcript);
    buf_add(out, images);
    buf_add_byte(out, ']');
}

static const char *bridge_to_user(const Transcript *transcript) {
    bool needed = (transcript->quirks & QUIRK_NO_USER_AFTER_TOOL) &&
                  text_equal(transcript->open_as, ROLE_TOOL);
    return needed ? ",{\"role\":\"assistant\",\"content\":\"I have the results.\"}" : "";
}

/* A tool message takes no images, so they follow the last result in a message of the user's. */
static void write_postponed(Buf *out, const Transcript *transcript) {
    if (transcript->postponed.len) {
        buf_add_text(out, bridge_to_user(transcript));
        open_message(out, ROLE_USER);
        buf_add_byte(out, '[');
        write_text_part(out, S("The images from those tool calls:"));
        buf_add(out, buf_slice(&transcript->postponed));
        buf_add(out, S("]}"));
    }
}

static void flush_postponed(Transcript *transcript) {
    write_postponed(&transcript->messages, transcript);
    transcript->open_as = transcript->postponed.len ? ROLE_USER : transcript->open_as;
    buf_clear(&transcript->postponed);
}

static void append_user(Transcript *transcript, const Message *message, Slice text) {
    Buf *out = &transcript->messages;
    SCOPED(Buf) images = {0};
    EACH (block, message->blocks) {
        if (text_equal(block->type, BLOCK_PICTURE)) {
            write_image(text_empty(block->call_id) ? &images : &transcript->postponed, block);
        } else if (text_equal(block->type, BLOCK_TOOL_RESULT)) {
            open_message(out, ROLE_TOOL);
            write_content(transcript, block->text, S(""));
            buf_add(out, S(",\"tool_call_id\":"));
            json_quote(out, slice_of(block->call_id));
            buf_add_byte(out, '}');
            transcript->open_as = ROLE_TOOL;
        }
    }
    if (text.len || images.len) {
        flush_postponed(transcript);
        buf_add_text(out, bridge_to_user(transcript));
        open_message(out, ROLE_USER);
        write_content(transcript, text, buf_slice(&images));
        buf_add_byte(out, '}');
        transcript->open_as = ROLE_USER;
    }
}

static Slice opaque_part(const Message *message, const Block *block) {
    return text_equal(message->dialect, NAME) ? block->opaque : S("");
}

static void write_call(Buf *calls, const Block *call, Slice extra) {
    buf_add_text(calls, calls->len ? ",{\"id\":" : "{\"id\":");
    json_quote(calls, slice_of(call->call_id));
    buf_add(calls, S(",\"type\":\"function\",\"function\":{\"name\":"));
    json_quote(calls, slice_of(call->tool));
    buf_add(calls, S(",\"arguments\":"));
    json_quote(calls, call->text);
    buf_add_byte(calls, '}');
    if (extra.len) {
        buf_printf(calls, ",\"extra_content\":%.*s", SLICE_ARG(extra));
    }
    buf_add_byte(calls, '}');
}

static void write_reply_content(Buf *out, const Block *reasoning, Slice text) {
    if (!text_equal(reasoning->label, AS_PART)) {
        if (text.len) {
            json_quote(out, text);
        } else {
            buf_add(out, S("null"));
        }
        return;
    }
    buf_add(out, S("[{\"type\":\"thinking\",\"thinking\":["));
    write_text_part(out, reasoning->text);
    buf_add(out, S("]}"));
    if (text.len) {
        buf_add_byte(out, ',');
        write_text_part(out, text);
    }
    buf_add_byte(out, ']');
}

static void append_assistant(Transcript *transcript, const Message *message, Slice text) {
    SCOPED(Buf) calls = {0};
    const Block *reasoning = &(Block){.text = S("")};
    EACH (block, message->blocks) {
        if (text_equal(block->type, BLOCK_REASONING)) {
            reasoning = block;
        } else if (text_equal(block->type, BLOCK_TOOL_CALL)) {
            Slice extra = opaque_part(message, block);
            bool needs_dummy =
                (transcript->quirks & QUIRK_SIGNED_CALLS) && !calls.len && !extra.len;
            write_call(&calls, block, needs_dummy ? S(DUMMY_SIGNATURE) : extra);
        }
    }
    if (!slice_trim(text).len && !calls.len) {
        return;
    }
    Buf *out = &transcript->messages;
    flush_postponed(transcript);
    transcript_pass_mark(transcript);
    open_message(out, ROLE_ASSISTANT);
    write_reply_content(out, reasoning, text);
    if (calls.len) {
        buf_printf(out, ",\"tool_calls\":[%s]", calls.data);
    }
    if (opaque_part(message, reasoning).len) {
        buf_printf(out, ",\"reasoning_details\":%.*s", SLICE_ARG(reasoning->opaque));
    }
    if (text_equal(reasoning->label, AS_FIELD) || (transcript->quirks & QUIRK_REASONING_CONTENT)) {
        buf_add(out, S(",\"" AS_FIELD "\":"));
        json_quote(out, reasoning->text);
    }
    buf_add_byte(out, '}');
    transcript->open_as = ROLE_ASSISTANT;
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
        append_assistant(transcript, message, text);
    }
}

static void write_tools(Buf *out, const json_t *offered) {
    OWNED(json_t) tools = json_array();
    JSON_EACH (tool, offered) {
        json_array_append_new(tools, json_pack("{ss s{sO sO sO}}", "type", "function", "function",
                                               "name", json_at(tool, "name"), "description",
                                               json_at(tool, "description"), "parameters",
                                               json_at(tool, "input_schema")));
    }
    json_write(out, tools);
}

static void ask_for_reasoning(json_t *fields, unsigned quirks, const RequestOptions *options) {
    bool as_object = quirks & QUIRK_REASONING_OBJECT;
    bool reasons = options->reasoning == REASONING_BY_EFFORT;
    if (!text_empty(options->effort) && as_object) {
        json_object_set_new(fields, "reasoning", json_pack("{ss}", "effort", options->effort));
    } else if (!text_empty(options->effort)) {
        json_object_set_new(fields, "reasoning_effort", json_string(options->effort));
    } else if (reasons && as_object) {
        json_object_set_new(fields, "reasoning", json_pack("{sb}", "enabled", true));
    }
}

/* Many chat templates take only one system message, and only in first place. */
static void write_system(Buf *out, const Transcript *transcript, bool cached) {
    buf_add(out, S("{\"role\":\"system\",\"content\":"));
    if (cached) {
        buf_add(out, S("[{\"type\":\"text\",\"text\":"));
    }
    json_quote(out, buf_slice(&transcript->system));
    buf_add_text(out, cached ? CACHE_BREAKPOINT "}]}" : "}");
    buf_add_text(out, transcript->messages.len ? "," : "");
}

/* No output limit is sent for a reply: servers disagree on its name, and all have a default. */
static void write_request(Buf *out, const Transcript *transcript, const RequestOptions *options) {
    bool cached = options->tools && (transcript->quirks & QUIRK_CACHE_BREAKPOINTS);
    json_t *fields = json_pack("{ss sb}", "model", options->id, "stream", true);
    if (!(transcript->quirks & QUIRK_NO_STREAM_OPTIONS)) {
        json_object_set_new(fields, "stream_options", json_pack("{sb}", "include_usage", true));
    }
    ask_for_reasoning(fields, transcript->quirks, options);
    request_add_cache_key(fields, transcript, options);
    request_open(out, fields, options);
    buf_add(out, S(",\"messages\":["));
    if (transcript->system.len) {
        write_system(out, transcript, cached);
    }
    transcript_write_messages(out, transcript, cached);
    write_postponed(out, transcript);
    buf_add(out, S("]}"));
}

/* `label` may be NULL. */
static bool take_text(ReplyDraft *reply, int64_t index, const char *label, Slice text, Error *err) {
    if (text.len == 0) {
        return true;
    }
    BlockDraft *block = reply_find_block(reply, index);
    const char *type = index == TEXT_INDEX ? BLOCK_TEXT : BLOCK_REASONING;
    block = block ? block : reply_add_block(reply, type, index, err);
    if (!block) {
        return false;
    }
    block->label = label;
    return reply_add_text(reply, block, text, err);
}

static bool take_thinking_part(ReplyDraft *reply, const json_t *pieces, Error *err) {
    JSON_EACH (item, pieces) {
        Slice text = json_slice_at(item, "text");
        if (!take_text(reply, REASONING_INDEX, AS_PART, text, err)) {
            return false;
        }
    }
    return true;
}

/* It is text, or from Mistral a list of parts. */
static bool take_content(ReplyDraft *reply, const json_t *content, Error *err) {
    JSON_EACH (part, content) {
        if (!take_thinking_part(reply, json_at(part, "thinking"), err) ||
            !take_text(reply, TEXT_INDEX, NULL, json_slice_at(part, "text"), err)) {
            return false;
        }
    }
    return take_text(reply, TEXT_INDEX, NULL, json_slice_at(content, ""), err);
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

/*
 * Some servers leave out the index, or give every call the same one, and some do so with the id.
 * So a new id begins a new call too, and so does a name once the arguments are whole.
 */
static bool begins_another(const BlockDraft *call, const json_t *delta) {
    const char *id = json_text_at(delta, "id");
    if (*id && *call->call_id && !text_equal(id, call->call_id)) {
        return true;
    }
    if (!*call->tool || !json_slice_at(delta, "function.name").len ||
        !slice_ends_with(slice_trim(buf_slice(&call->text)), S("}")) ||
        !slice_starts_with(slice_trim(json_slice_at(delta, "function.arguments")), S("{"))) {
        return false;
    }
    OWNED(json_t) whole = json_parse_repairing(buf_slice(&call->text), IGNORE_ERROR);
    return whole != NULL;
}

static bool take_call(ReplyDraft *reply, const json_t *delta, Error *err) {
    int64_t index = max_int(json_int_at(delta, "index"), 0);
    const char *id = json_text_at(delta, "id");
    BlockDraft *call = reply_find_block(reply, index);
    if (!call || begins_another(call, delta)) {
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
    if (json_is_object(json_at(choice, "error"))) {
        refusal_in_stream(choice, err);
        return false;
    }
    Slice refusal = json_slice_at(choice, "delta.refusal");
    reply->stop = refusal.len ? STOP_REFUSED : reply->stop;
    Slice reasoning = json_slice_at(choice, "delta." AS_FIELD);
    const char *label = reasoning.len ? AS_FIELD : NULL;
    reasoning = reasoning.len ? reasoning : json_slice_at(choice, "delta.reasoning");
    if (!take_text(reply, REASONING_INDEX, label, reasoning, err) ||
        !take_text(reply, TEXT_INDEX, NULL, refusal, err) ||
        !take_content(reply, json_at(choice, "delta.content"), err)) {
        return false;
    }
    JSON_EACH (item, json_at(choice, "delta.reasoning_details")) {
        if (!take_detail(reply, item, err)) {
            return false;
        }
    }
    JSON_EACH (each, json_at(choice, "delta.tool_calls")) {
        if (!take_call(reply, each, err)) {
            return false;
        }
    }
    return reply_stop(reply, json_slice_at(choice, "finish_reason"), err);
}

static bool take_event(ReplyDraft *reply, Slice data, Error *err) {
    if (slice_is(slice_trim(data), "[DONE]")) {
        reply->complete = true;
        return true;
    }
    OWNED(json_t) chunk = reply_parse_event(reply, data, err);
    reply_take_usage(reply, json_at(chunk, "x_groq.usage"), "prompt", "completion");
    reply_take_usage(reply, json_at(chunk, "usage"), "prompt", "completion");
    return chunk && take_choice(reply, json_array_get(json_at(chunk, "choices"), 0), err);
}

const Dialect OPENAI_DIALECT = {
    .name = NAME,
    .default_model = "gpt-6.2-sol",
    .transcribes = true,
    .own_endpoint = own_endpoint,
    .address = address,
    .append = append,
    .write_tools = write_tools,
    .write_request = write_request,
    .take_event = take_event,
};
