#include "proto/model_jobs.h"

#include "common/blob/blob.h"

static const WireField BLOCK_FIELDS[] = {
    FIELD("type", Block, type, .required = true),
    FIELD("text", Block, text),
    FIELD("call_id", Block, call_id),
    FIELD("tool", Block, tool),
    FIELD("fault", Block, fault),
    FIELD("is_error", Block, is_error),
    FIELD("opaque", Block, opaque),
    FIELD("media_type", Block, media_type),
    FIELD("blob", Block, blob, .valid = blob_id_valid),
    FIELD("label", Block, label),
};
const WireType WIRE_BLOCK = WIRE_TYPE(Block, BLOCK_FIELDS);

static const WireField MESSAGE_FIELDS[] = {
    FIELD("role", Message, role, .required = true),
    FIELD("dialect", Message, dialect),
    ARRAY_FIELD("blocks", Message, blocks, WIRE_BLOCK),
    FIELD("topic", Message, topic),
    FIELD("note", Message, note),
    FIELD("tokens", Message, tokens),
    FIELD("model", Message, model),
    FIELD("prefix", Message, prefix),
    FIELD("refused_images", Message, refused_images),
    FIELD("refused_reasoning", Message, refused_reasoning),
};
const WireType WIRE_MESSAGE = WIRE_TYPE(Message, MESSAGE_FIELDS);

static const WireField REQUEST_FIELDS[] = {
    FIELD("model", ModelRequest, model),
    FIELD("head", ModelRequest, head),
    ARRAY_FIELD("aside", ModelRequest, aside, WIRE_MESSAGE),
    FIELD("purpose", ModelRequest, purpose),
    FIELD("thread", ModelRequest, thread),
    FIELD("tools", ModelRequest, tools),
    FIELD("compacted", ModelRequest, compacted),
    FIELD("effort", ModelRequest, effort),
    FIELD("light", ModelRequest, light),
    FIELD("limits_cost", ModelRequest, limits_cost),
    FIELD("left_micros", ModelRequest, left_micros),
};
static const WireType WIRE_REQUEST = WIRE_TYPE(ModelRequest, REQUEST_FIELDS);

static const WireField USAGE_FIELDS[] = {
    FIELD("input_tokens", Usage, input_tokens),
    FIELD("output_tokens", Usage, output_tokens),
    FIELD("cache_read_tokens", Usage, cache_read_tokens),
    FIELD("cache_write_tokens", Usage, cache_write_tokens),
    FIELD("cost_micros", Usage, cost_micros),
    FIELD("unpriced", Usage, unpriced),
};
const WireType WIRE_USAGE = WIRE_TYPE(Usage, USAGE_FIELDS);

static const WireField SPENDING_FIELDS[] = {
    FIELD("id", Spending, id, .required = true),
    FIELD("payer", Spending, payer),
    FIELD("model", Spending, model),
    FIELD("purpose", Spending, purpose),
    STRUCT_FIELD("usage", Spending, usage, WIRE_USAGE),
    FIELD("elapsed_ms", Spending, elapsed_ms),
    FIELD("ended_ms", Spending, ended_ms),
    FIELD("error_code", Spending, error_code),
};
static const WireType WIRE_SPENDING = WIRE_TYPE(Spending, SPENDING_FIELDS);

static const WireField BILL_FIELDS[] = {ARRAY_FIELD("calls", Bill, calls, WIRE_SPENDING)};
const WireType WIRE_BILL = WIRE_TYPE(Bill, BILL_FIELDS);

static const WireField REPLY_FIELDS[] = {
    FIELD("model", ModelReply, model),
    STRUCT_FIELD("message", ModelReply, message, WIRE_MESSAGE),
    FIELD("stop", ModelReply, stop),
    STRUCT_FIELD("usage", ModelReply, usage, WIRE_USAGE),
    FIELD("instead_of", ModelReply, instead_of),
    FIELD("why", ModelReply, why),
    FIELD("effort", ModelReply, effort),
    FIELD("images_unseen", ModelReply, images_unseen),
    FIELD("cache_ms", ModelReply, cache_ms),
    FIELD("cache_refreshes", ModelReply, cache_refreshes),
    FIELD("asked_ms", ModelReply, asked_ms),
};
static const WireType WIRE_REPLY = WIRE_TYPE(ModelReply, REPLY_FIELDS);

const JobType JOB_MODEL_CALL = {"model.call", MODEL_STREAM, &WIRE_REQUEST, &WIRE_REPLY,
                                .max_starts = 7};

const JobType JOB_MODEL_REFRESH = {"model.refresh", MODEL_STREAM, &WIRE_REQUEST, &WIRE_NOTHING,
                                   .max_starts = 1};

static const WireField COMPACTION_FIELDS[] = {
    ARRAY_FIELD("messages", Compaction, messages, WIRE_MESSAGE, .required = true),
    FIELD("summary", Compaction, summary),
    FIELD("tokens_before", Compaction, tokens_before),
    FIELD("tokens_after", Compaction, tokens_after),
    STRUCT_FIELD("usage", Compaction, usage, WIRE_USAGE),
};
static const WireType WIRE_COMPACTION = WIRE_TYPE(Compaction, COMPACTION_FIELDS);

const JobType JOB_MODEL_COMPACT = {"model.compact", MODEL_STREAM, &WIRE_REQUEST, &WIRE_COMPACTION,
                                   .max_starts = 7};

/* The counts are the provider's word. */
static int64_t within_reason(int64_t tokens) {
    return min_int(max_int(tokens, 0), INT32_MAX);
}

int64_t usage_prompt_tokens(const Usage *usage) {
    return within_reason(usage->input_tokens) + within_reason(usage->cache_read_tokens) +
           within_reason(usage->cache_write_tokens);
}

int64_t usage_tokens(const Usage *usage) {
    return usage_prompt_tokens(usage) + within_reason(usage->output_tokens);
}

static double settle(int64_t *tokens, double rate) {
    *tokens = within_reason(*tokens);
    return (double)*tokens * rate;
}

void usage_settle(Usage *usage, const Price *price) {
    double input = settle(&usage->input_tokens, price->input) +
                   settle(&usage->cache_read_tokens, price->cache_read) +
                   settle(&usage->cache_write_tokens, price->cache_write);
    double output = settle(&usage->output_tokens, price->output);
    if (price->long_tokens && usage_prompt_tokens(usage) > price->long_tokens) {
        input *= price->long_input_factor;
        output *= price->long_output_factor;
    }
    usage->cost_micros = (int64_t)((input + output) * 2 + 1) / 2; /* to the nearest */
    usage->unpriced = !price->known && usage_tokens(usage) > 0;
}

Message message_of_text(Arena *arena, const char *role, Slice text) {
    Message message = {.role = role};
    *ARRAY_PUSH(arena, &message.blocks) = (Block){.type = BLOCK_TEXT, .text = text};
    return message;
}

Slice message_text(Arena *arena, const Message *message, const char *block_type) {
    SCOPED(Buf) joined = {0};
    EACH (block, message->blocks) {
        if (text_equal(block->type, block_type) && block->text.len) {
            buf_add_text(&joined, joined.len ? "\n\n" : "");
            buf_add(&joined, block->text);
        }
    }
    return arena_copy(arena, buf_slice(&joined));
}

void message_replace_images(Message *message, const char *note, Arena *arena) {
    Blocks kept = {0};
    EACH (block, message->blocks) {
        if (!text_equal(block->type, BLOCK_IMAGE)) {
            *ARRAY_PUSH(arena, &kept) = *block;
        } else if (kept.count) {
            Slice *words = &kept.items[kept.count - 1].text;
            SCOPED(Buf) both = {0};
            buf_add(&both, *words);
            buf_printf(&both, "\n%s", note);
            *words = arena_copy(arena, buf_slice(&both));
        } else {
            *ARRAY_PUSH(arena, &kept) = (Block){BLOCK_TEXT, slice_of(note)};
        }
    }
    message->blocks = kept;
}

void messages_keep_standing(Messages *standing, const Message *message, Arena *arena) {
    EACH (kept, *standing) {
        if (!text_empty(kept->topic) && text_equal(kept->topic, message->topic)) {
            *kept = *message;
            return;
        }
    }
    *ARRAY_PUSH(arena, standing) = *message;
}
