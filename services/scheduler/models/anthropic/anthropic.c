/* Anthropic's Messages API. */
#include "common/crypto/encoding.h"
#include "services/scheduler/models/dialect.h"

#define NAME "anthropic"
#define DEFAULT_URL "https://api.anthropic.com"
#define THINKING_MIN_TOKENS 1024

static Endpoint own_endpoint(const Settings *settings) {
    const char *url = *settings->anthropic_base_url ? settings->anthropic_base_url : DEFAULT_URL;
    return (Endpoint){url, settings->anthropic_api_key, "ANTHROPIC_BASE_URL", "ANTHROPIC_API_KEY",
                      text_equal(url, DEFAULT_URL)};
}

static void address(Endpoint *endpoint, const Settings *settings, Arena *arena) {
    endpoint->chat_url = arena_printf(arena, "%s/v1/messages", endpoint->base_url);
    endpoint->models_url = arena_printf(arena, "%s/v1/models?limit=1000", endpoint->base_url);
    strings_add(arena, &endpoint->headers,
                arena_printf(arena, "anthropic-version: %s", settings->anthropic_version));
    if (*endpoint->key) {
        strings_add(arena, &endpoint->headers, arena_printf(arena, "x-api-key: %s", endpoint->key));
    }
}

static void write_image(Buf *out, const Block *image) {
    buf_add(out, S("{\"type\":\"image\",\"source\":{\"type\":\"base64\",\"media_type\":"));
    json_quote(out, slice_of(image->media_type));
    buf_add(out, S(",\"data\":\""));
    base64_encode(out, image->text);
    buf_add(out, S("\"}}"));
}

static void write_result_content(Buf *out, const Message *message, const Block *result) {
    SCOPED(Buf) parts = {0};
    EACH (block, message->blocks) {
        if (picture_belongs_to(block, result)) {
            buf_add_text(&parts, parts.len ? "," : "");
            write_image(&parts, block);
        }
    }
    if (parts.len == 0) {
        json_quote(out, result->text);
        return;
    }
    buf_add_byte(out, '[');
    if (slice_trim(result->text).len) {
        buf_add(out, S("{\"type\":\"text\",\"text\":"));
        json_quote(out, result->text);
        buf_add(out, S("},"));
    }
    buf_add(out, buf_slice(&parts));
    buf_add_byte(out, ']');
}

/* A gateway may pass on ids with characters that it then refuses. */
static void write_call_id(Buf *out, const char *id) {
    buf_add_byte(out, '"');
    for (Slice rest = slice_of(id); rest.len; rest = slice_skip(rest, 1)) {
        Slice byte = slice_head(rest, 1);
        buf_add(out, slice_is_word(byte, "_-") ? byte : S("_"));
    }
    buf_add_byte(out, '"');
}

static void write_block(Buf *out, const Message *message, const Block *block) {
    if (text_equal(block->type, BLOCK_TEXT)) {
        buf_add(out, S("{\"type\":\"text\",\"text\":"));
        json_quote(out, block->text);
        buf_add_byte(out, '}');
    } else if (text_equal(block->type, BLOCK_TOOL_CALL)) {
        buf_add(out, S("{\"type\":\"tool_use\",\"id\":"));
        write_call_id(out, block->call_id);
        buf_add(out, S(",\"name\":"));
        json_quote(out, slice_of(block->tool));
        buf_printf(out, ",\"input\":%.*s}", SLICE_ARG(block->text));
    } else if (text_equal(block->type, BLOCK_TOOL_RESULT)) {
        buf_add(out, S("{\"type\":\"tool_result\",\"tool_use_id\":"));
        write_call_id(out, block->call_id);
        buf_add(out, S(",\"content\":"));
        write_result_content(out, message, block);
        buf_add_text(out, block->is_error ? ",\"is_error\":true}" : "}");
    } else if (text_equal(block->type, BLOCK_PICTURE)) {
        write_image(out, block);
    } else {
        buf_add(out, block->opaque);
    }
}

/* The API refuses blank text, and reasoning that it did not sign itself. */
static bool is_sent(const Message *message, const Block *block) {
    if (text_equal(block->type, BLOCK_REASONING)) {
        return block->opaque.len && text_equal(message->dialect, NAME);
    }
    return text_equal(block->type, BLOCK_TEXT)
               ? slice_trim(block->text).len > 0
               : !text_equal(block->type, BLOCK_PICTURE) || text_empty(block->call_id);
}

/* Nor does it take a message that ends in reasoning, as one that was cut off may. */
static size_t count_to_last_statement(const Message *message) {
    size_t count = message->blocks.count;
    for (; count; count--) {
        const Block *last = &message->blocks.items[count - 1];
        if (!text_equal(last->type, BLOCK_REASONING) && is_sent(message, last)) {
            break;
        }
    }
    return count;
}

/* A turn is a prompt and the replies to it, with their calls' results. */
static void note_turn(Transcript *transcript, const char *role, const Block *first) {
    if (text_equal(role, ROLE_USER)) {
        transcript->awaits_first_reply = !text_equal(first->type, BLOCK_TOOL_RESULT);
        transcript->turn_begun_unthinking &= !transcript->awaits_first_reply;
        return;
    }
    transcript_pass_mark(transcript);
    if (transcript->awaits_first_reply) {
        transcript->turn_begun_unthinking = !text_equal(first->type, BLOCK_REASONING);
    }
}

/* Messages of one role are merged, as all results must be in the message after their calls. */
static void append(Transcript *transcript, const Message *message) {
    bool system = text_equal(message->role, ROLE_SYSTEM);
    bool user = text_equal(message->role, ROLE_USER);
    const char *role = user ? ROLE_USER : ROLE_ASSISTANT;
    Buf *out = system ? &transcript->system : &transcript->messages;
    size_t count = count_to_last_statement(message);
    for (size_t i = 0; i < count; i++) {
        const Block *block = &message->blocks.items[i];
        if (!is_sent(message, block)) {
            continue;
        }
        if (system || text_equal(transcript->open_as, role)) {
            buf_add_text(out, out->len ? "," : "");
        } else {
            buf_printf(out, "%s{\"role\":\"%s\",\"content\":[", out->len ? "]}," : "", role);
            transcript->open_as = role;
            note_turn(transcript, role, block);
        }
        write_block(out, message, block);
        if (user) {
            transcript_mark(transcript);
        }
    }
}

static int64_t thinking_budget(const RequestOptions *options) {
    static const struct {
        const char *effort;
        int64_t tokens;
    } BUDGETS[] = {{"none", 0},      {"low", 4000},  {"high", 20000},
                   {"xhigh", 32000}, {"max", 48000}, {NULL, 10000}};
    size_t i = 0;
    while (BUDGETS[i].effort && !text_equal(BUDGETS[i].effort, options->effort)) {
        i++;
    }
    return min_int(BUDGETS[i].tokens, options->max_output_tokens * 3 / 4);
}

static void ask_for_thinking(json_t *fields, const Transcript *transcript,
                             const RequestOptions *options) {
    if (options->reasoning == REASONING_BY_BUDGET) {
        /* A budget cannot be given in the middle of a turn that began without thinking. */
        int64_t budget = transcript->turn_begun_unthinking ? 0 : thinking_budget(options);
        if (budget >= THINKING_MIN_TOKENS) {
            json_object_set_new(fields, "thinking",
                                json_pack("{ss sI}", "type", "enabled", "budget_tokens", budget));
        }
        return;
    }
    /* Without `display`, what the model says between its calls would be hidden too. */
    if (options->reasoning == REASONING_BY_EFFORT || !text_empty(options->effort)) {
        json_object_set_new(fields, "thinking",
                            json_pack("{ss ss}", "type", "adaptive", "display", "summarized"));
    }
    if (!text_empty(options->effort)) {
        json_object_set_new(fields, "output_config", json_pack("{ss}", "effort", options->effort));
    }
}

static void write_request(Buf *out, const Transcript *transcript, const RequestOptions *options) {
    json_t *fields = json_pack("{ss sI sb}", "model", options->id, "max_tokens",
                               options->max_output_tokens, "stream", true);
    ask_for_thinking(fields, transcript, options);
    request_open(out, fields, options);
    Slice system = buf_slice(&transcript->system);
    if (slice_take_suffix(&system, S("}"))) {
        buf_add(out, S(",\"system\":["));
        buf_add(out, system);
        buf_add(out, S(CACHE_BREAKPOINT "}]"));
    }
    buf_add(out, S(",\"messages\":["));
    transcript_write_messages(out, transcript, options->tools != NULL);
    buf_add_text(out, transcript->open_as ? "]}]}" : "]}");
}

/* Later counts replace earlier ones. */
static void take_usage(ReplyDraft *reply, const json_t *usage) {
    const struct {
        const char *name;
        int64_t *count;
    } counts[] = {
        {"input_tokens", &reply->usage.input_tokens},
        {"output_tokens", &reply->usage.output_tokens},
        {"cache_read_input_tokens", &reply->usage.cache_read_tokens},
        {"cache_creation_input_tokens", &reply->usage.cache_write_tokens},
    };
    for (size_t i = 0; i < COUNT_OF(counts); i++) {
        if (json_is_integer(json_at(usage, counts[i].name))) {
            *counts[i].count = json_int_at(usage, counts[i].name);
        }
    }
}

static bool start_block(ReplyDraft *reply, int64_t index, json_t *start, Error *err) {
    Slice kind = json_slice_at(start, "type");
    const char *type = slice_is(kind, "text")                 ? BLOCK_TEXT
                       : slice_is(kind, "tool_use")           ? BLOCK_TOOL_CALL
                       : slice_ends_with(kind, S("thinking")) ? BLOCK_REASONING
                                                              : NULL;
    BlockDraft *block = type ? reply_add_block(reply, type, index, err) : NULL;
    if (!block) {
        return !type;
    }
    block->call_id = arena_text(&reply->arena, json_slice_at(start, "id"));
    block->tool = arena_text(&reply->arena, json_slice_at(start, "name"));
    block->opaque = text_equal(type, BLOCK_REASONING) ? json_incref(start) : NULL;
    const json_t *input = json_at(start, "input");
    Slice text = json_object_size(input)
                     ? json_dump_in(&reply->arena, input)
                     : json_slice_at(start, block->opaque ? "thinking" : "text");
    return reply_add_text(reply, block, text, err);
}

static bool take_delta(ReplyDraft *reply, BlockDraft *block, const json_t *delta, Error *err) {
    if (block->opaque && json_at(delta, "signature")) {
        json_object_set(block->opaque, "signature", json_at(delta, "signature"));
    }
    const char *field = text_equal(block->type, BLOCK_TEXT)        ? "text"
                        : text_equal(block->type, BLOCK_TOOL_CALL) ? "partial_json"
                                                                   : "thinking";
    return reply_add_text(reply, block, json_slice_at(delta, field), err);
}

static void stop_blocks(ReplyDraft *reply) {
    EACH (block, reply->blocks) {
        if (!text_equal(json_text_at(block->opaque, "type"), "thinking")) {
            continue;
        }
        json_object_set_new(block->opaque, "thinking", json_text(buf_slice(&block->text)));
        if (json_slice_at(block->opaque, "signature").len == 0) {
            json_decref(STEAL(block->opaque));
        }
    }
}

static bool take_event(ReplyDraft *reply, Slice data, Error *err) {
    OWNED(json_t) event = reply_parse_event(reply, data, err);
    if (!event) {
        return false;
    }
    Slice type = json_slice_at(event, "type");
    int64_t index = json_int_at(event, "index");
    BlockDraft *block = reply_find_block(reply, index);
    if (slice_is(type, "content_block_delta") && block) {
        return take_delta(reply, block, json_at(event, "delta"), err);
    }
    if (slice_is(type, "content_block_start")) {
        return start_block(reply, index, json_at(event, "content_block"), err);
    }
    if (slice_is(type, "message_delta")) {
        take_usage(reply, json_at(event, "usage"));
        stop_blocks(reply);
        return reply_stop(reply, json_slice_at(event, "delta.stop_reason"), err);
    }
    if (slice_is(type, "message_start")) {
        take_usage(reply, json_at(event, "message.usage"));
    } else if (slice_is(type, "message_stop")) {
        stop_blocks(reply);
        reply->complete = true;
    }
    return true;
}

const Dialect ANTHROPIC_DIALECT = {
    .name = NAME,
    .default_model = "claude-sonnet-5-6",
    .quirks = QUIRK_BINDS_REASONING | QUIRK_CACHE_BREAKPOINTS,
    .own_endpoint = own_endpoint,
    .address = address,
    .append = append,
    .write_tools = json_write,
    .write_request = write_request,
    .take_event = take_event,
};
