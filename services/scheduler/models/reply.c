#include "services/scheduler/models/reply.h"

#include "services/scheduler/models/refusal.h"

#define TOOL_NAME_MAX_BYTES 64
#define REPLACEMENT S("\xEF\xBF\xBD")

void reply_draft_free(ReplyDraft *reply) {
    EACH (block, reply->blocks) {
        buf_free(&block->text);
        json_decref(block->opaque);
    }
    arena_free(&reply->arena);
}

BlockDraft *reply_add_block(ReplyDraft *reply, const char *type, int64_t index, Error *err) {
    if (reply->blocks.count == REPLY_BLOCKS_MAX) {
        fail(err, ERR_MODEL, "the model's reply has over %d parts", REPLY_BLOCKS_MAX);
        return NULL;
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

bool reply_finish(const ReplyDraft *reply, const char *id_prefix, Arena *arena, ModelReply *out,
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
        if (text_equal(draft->type, BLOCK_TOOL_CALL)) {
            block.call_id = *draft->call_id ? arena_text(arena, slice_of(draft->call_id))
                                            : arena_printf(arena, "%s_%zu", id_prefix, i);
            block.tool = settle_name(draft->tool, arena);
            bool last = i + 1 == reply->blocks.count;
            settle_arguments(&block, last && text_equal(out->stop, STOP_CUT), arena);
        }
        *ARRAY_PUSH(arena, &out->message.blocks) = block;
    }
    return true;
}
