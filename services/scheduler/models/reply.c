#include "services/scheduler/models/reply.h"

#include <inttypes.h>
#include <string.h>

#define TOOL_NAME_MAX_BYTES 64
#define CALL_ID_MAX_BYTES 1024
#define REASON_MAX_BYTES 100
#define REPLACEMENT S("\xEF\xBF\xBD")

static bool starts_with_half(Slice text, const char *second_digits) {
    return text.len > ESCAPE_BYTES && slice_is_any_case(slice_head(text, 3), "\\ud") &&
           text.data[3] && strchr(second_digits, text.data[3]);
}

/* Returns an event's JSON, with the waiting half put before its other half, maybe in `storage`. */
static Slice surrogates_rejoin(Surrogates *state, Slice json, Buf *storage) {
    Surrogates before = *state;
    *state = (Surrogates){0};
    size_t copied = 0;
    for (size_t at = 1; at < json.len; at++) {
        if (json.data[at] != '\\') {
            continue;
        }
        Slice rest = slice_skip(json, at);
        if (before.waiting && json.data[at - 1] == '"' && starts_with_half(rest, "cdefCDEF")) {
            buf_add(storage, slice_skip(slice_head(json, at), copied));
            buf_add(storage, (Slice){before.high, ESCAPE_BYTES});
            copied = at;
            state->rejoined = true;
        } else if (starts_with_half(rest, "89abAB") && rest.data[ESCAPE_BYTES] == '"') {
            memcpy(state->high, rest.data, ESCAPE_BYTES);
            state->waiting = true;
        }
        at++; /* What is escaped may be a backslash. */
    }
    if (!state->rejoined) {
        return json;
    }
    buf_add(storage, slice_skip(json, copied));
    return buf_slice(storage);
}

void reply_draft_free(ReplyDraft *reply) {
    EACH (block, reply->blocks) {
        buf_free(&block->text);
        json_decref(block->opaque);
    }
    arena_free(&reply->arena);
}

BlockDraft *reply_add_block(ReplyDraft *reply, const char *type, int64_t index, Error *err) {
    if (reply->blocks.count == REPLY_BLOCKS_MAX) {
        return fail_null(err, ERR_MODEL, "the model's reply has over %d parts", REPLY_BLOCKS_MAX);
    }
    BlockDraft *block = ARRAY_PUSH(&reply->arena, &reply->blocks);
    *block = (BlockDraft){.type = type, .index = index, .call_id = "", .tool = ""};
    return block;
}

BlockDraft *reply_find_block(const ReplyDraft *reply, int64_t index) {
    for (size_t i = reply->blocks.count; i-- > 0;) {
        if (reply->blocks.items[i].index == index) {
            return &reply->blocks.items[i];
        }
    }
    return NULL;
}

bool reply_count(ReplyDraft *reply, size_t bytes, Error *err) {
    reply->bytes += bytes;
    return reply->bytes <= REPLY_MAX_BYTES ||
           fail(err, ERR_MODEL, "the model's reply is over %ld bytes", REPLY_MAX_BYTES);
}

void reply_join(const ReplyDraft *reply, Buf *text, Slice piece) {
    Slice kept = buf_slice(text);
    if (reply->surrogates.rejoined && piece.len && slice_take_suffix(&kept, REPLACEMENT)) {
        buf_truncate(text, kept.len);
    }
    buf_add(text, piece);
}

bool reply_add_text(ReplyDraft *reply, BlockDraft *block, Slice text, Error *err) {
    if (!reply_count(reply, text.len, err)) {
        return false;
    }
    reply_join(reply, &block->text, text);
    if (reply->surrogates.waiting) {
        slice_take_suffix(&text, REPLACEMENT);
    }
    if (text.len && reply->on_delta && !text_equal(block->type, BLOCK_TOOL_CALL)) {
        reply->on_delta(reply->arg, block->type, text);
    }
    return true;
}

json_t *reply_parse_event(ReplyDraft *reply, Slice data, Error *err) {
    reply->events++;
    SCOPED(Buf) mended = {0};
    OWNED(json_t) event =
        json_parse_repairing(surrogates_rejoin(&reply->surrogates, data, &mended), err);
    if (!event) {
        fail_counted(err, ERR_MODEL, "the model's stream holds bad JSON: %s", err->message);
        return NULL;
    }
    const json_t *error = json_object_get(event, "error");
    if (error && !json_is_null(error)) {
        refusal_in_stream(event, err);
        return NULL;
    }
    return STEAL(event);
}

static int64_t count_at(const json_t *usage, const char *prefix, const char *rest) {
    SCOPED(Buf) path = {0};
    buf_printf(&path, "%s%s", prefix, rest);
    return min_int(max_int(json_int_at(usage, buf_text(&path)), 0), INT32_MAX);
}

void reply_take_usage(ReplyDraft *reply, const json_t *usage, const char *in, const char *out) {
    if (!json_is_object(usage)) {
        return;
    }
    int64_t prompt = count_at(usage, in, "_tokens");
    int64_t read = max_int(count_at(usage, in, "_tokens_details.cached_tokens"),
                           count_at(usage, in, "_cache_hit_tokens"));
    int64_t written = count_at(usage, in, "_tokens_details.cache_write_tokens");
    /* Some servers count reasoning only in the total, or only by itself. */
    int64_t output = count_at(usage, out, "_tokens");
    int64_t reasoning = count_at(usage, out, "_tokens_details.reasoning_tokens");
    output += reasoning > output ? reasoning : 0;
    reply->usage = (Usage){
        .input_tokens = max_int(prompt - read - written, 0),
        .output_tokens = max_int(output, count_at(usage, "total", "_tokens") - prompt),
        .cache_read_tokens = read,
        .cache_write_tokens = written,
    };
    /* With a key of the user's own, OpenRouter's `cost` is only its fee. */
    reply->billed_usd = json_number_value(json_at(usage, "cost"));
    if (json_is_true(json_at(usage, "is_byok"))) {
        reply->billed_usd +=
            json_number_value(json_at(usage, "cost_details.upstream_inference_cost"));
    }
}

/* The first row that matches decides. A row without a stop is a failure, which may pass. */
static const struct {
    const char *pattern;
    const char *stop;
} STOP_REASONS[] = {
    {"*error*"},
    {"*fail*"},
    {"*malformed*"},
    {"*unexpected*"},
    {"*insufficient*"},
    {"abort*"},
    {"*timeout*"},
    {"*length*", STOP_CUT},
    {"max_*", STOP_CUT},
    {"*window_exceeded", STOP_CUT},
    {"pause_turn", STOP_PAUSED},
    {"refusal", STOP_REFUSED},
    {"*filter*", STOP_REFUSED},
    {"*safety*", STOP_REFUSED},
    {"*prohibited*", STOP_REFUSED},
    {"recitation", STOP_REFUSED},
    {"sensitive", STOP_REFUSED},
};

bool reply_stop(ReplyDraft *reply, Slice reason, Error *err) {
    reason = slice_head(reason, REASON_MAX_BYTES);
    Slice lower = {arena_lower(&reply->arena, reason), reason.len};
    for (size_t i = 0; reason.len && i < COUNT_OF(STOP_REASONS); i++) {
        if (!wildcard_matches(slice_of(STOP_REASONS[i].pattern), lower)) {
            continue;
        }
        if (!STOP_REASONS[i].stop) {
            return fail_counted(err, ERR_MODEL, "the provider gave up on the reply (%.*s)",
                                SLICE_ARG(reason));
        }
        reply->stop = STOP_REASONS[i].stop;
        break;
    }
    reply->stopped |= reason.len > 0;
    return true;
}

const char *call_id_make(uint64_t number, Arena *arena) {
    return arena_printf(arena, "c%08" PRIx32, (uint32_t)number);
}

static bool is_usable_id(const Message *so_far, const char *id) {
    EACH (block, so_far->blocks) {
        if (text_equal(block->call_id, id)) {
            return false;
        }
    }
    return *id && slice_of(id).len <= CALL_ID_MAX_BYTES;
}

/* Models make up names that their own provider then refuses to find in the history. */
static const char *settle_name(const char *written, Arena *arena) {
    SCOPED(Buf) name = {0};
    Slice rest = slice_head(slice_of(*written ? written : "unnamed"), TOOL_NAME_MAX_BYTES);
    for (; rest.len; rest = slice_skip(rest, 1)) {
        Slice byte = slice_head(rest, 1);
        buf_add(&name, slice_is_word(byte, "_-") ? byte : S("_"));
    }
    return arena_text(arena, buf_slice(&name));
}

/* Providers must be sent an object back, whatever the model wrote. */
static void settle_arguments(Block *call, bool maybe_cut, Arena *arena) {
    Slice written = slice_trim(call->text);
    call->text = S("{}");
    Error err;
    OWNED(json_t) arguments = written.len ? json_parse_repairing(written, &err) : json_object();
    if (maybe_cut && (written.len == 0 || !arguments)) {
        call->fault = "the reply reached the output limit in the middle of this call, which was "
                      "not run; do it in smaller pieces";
    } else if (!arguments) {
        call->fault = arena_printf(arena, "the arguments are not valid JSON: %s", err.message);
    } else if (!json_is_object(arguments)) {
        call->fault = "the arguments must be a JSON object";
    } else {
        call->text = json_dump_in(arena, arguments);
    }
}

bool reply_finish(const ReplyDraft *reply, uint64_t seed, Arena *arena, ModelReply *out,
                  Error *err) {
    if (!reply->complete) {
        return fail_counted(err, ERR_MODEL, "the model's stream ended before its reply did");
    }
    *out = (ModelReply){.message.role = ROLE_ASSISTANT, .usage = reply->usage};
    out->stop = reply->stop ? reply->stop : STOP_END;
    for (size_t i = 0; i < reply->blocks.count; i++) {
        const BlockDraft *draft = &reply->blocks.items[i];
        Block block = {draft->type, arena_copy(arena, buf_slice(&draft->text))};
        block.opaque = draft->opaque ? json_dump_in(arena, draft->opaque) : S("");
        block.label = arena_text(arena, slice_of(draft->label));
        if (text_equal(draft->type, BLOCK_TOOL_CALL)) {
            block.call_id = is_usable_id(&out->message, draft->call_id)
                                ? arena_text(arena, slice_of(draft->call_id))
                                : call_id_make(seed + i, arena);
            block.tool = settle_name(draft->tool, arena);
            if (draft->argument) {
                OWNED(json_t) arguments = json_pack("{so}", draft->argument, json_text(block.text));
                block.text = json_dump_in(arena, arguments);
            }
            bool last = i + 1 == reply->blocks.count;
            settle_arguments(&block, last && text_equal(out->stop, STOP_CUT), arena);
        }
        *ARRAY_PUSH(arena, &out->message.blocks) = block;
    }
    return true;
}
