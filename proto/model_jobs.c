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
};
static const WireType WIRE_REQUEST = WIRE_TYPE(ModelRequest, REQUEST_FIELDS);

static const WireField USAGE_FIELDS[] = {
    FIELD("input_tokens", Usage, input_tokens),
    FIELD("output_tokens", Usage, output_tokens),
    FIELD("cache_read_tokens", Usage, cache_read_tokens),
    FIELD("cache_write_tokens", Usage, cache_write_tokens),
    FIELD("cost_micros", Usage, cost_micros),
};
const WireType WIRE_USAGE = WIRE_TYPE(Usage, USAGE_FIELDS);

static const WireField REPLY_FIELDS[] = {
    FIELD("model", ModelReply, model),
    STRUCT_FIELD("message", ModelReply, message, WIRE_MESSAGE),
    FIELD("stop", ModelReply, stop),
    STRUCT_FIELD("usage", ModelReply, usage, WIRE_USAGE),
    FIELD("instead_of", ModelReply, instead_of),
    FIELD("why", ModelReply, why),
};
static const WireType WIRE_REPLY = WIRE_TYPE(ModelReply, REPLY_FIELDS);

const JobType JOB_MODEL_CALL = {"model.call", MODEL_STREAM, &WIRE_REQUEST, &WIRE_REPLY,
                                .max_starts = 7};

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

int64_t usage_tokens(const Usage *usage) {
    int64_t counts[] = {usage->input_tokens, usage->output_tokens, usage->cache_read_tokens,
                        usage->cache_write_tokens};
    int64_t sum = 0;
    for (size_t i = 0; i < COUNT_OF(counts); i++) {
        sum += min_int(max_int(counts[i], 0), INT32_MAX); /* they are the provider's word */
    }
    return sum;
}

static double settle(int64_t *tokens, double rate) {
    *tokens = min_int(max_int(*tokens, 0), INT32_MAX);
    return (double)*tokens * rate;
}

void usage_settle(Usage *usage, const Price *price) {
    double micros = settle(&usage->input_tokens, price->input) +
                    settle(&usage->output_tokens, price->output) +
                    settle(&usage->cache_read_tokens, price->cache_read) +
                    settle(&usage->cache_write_tokens, price->cache_write);
    usage->cost_micros = (int64_t)(micros * 2 + 1) / 2; /* to the nearest */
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
