#include "proto/model_jobs.h"

#include "common/blob/blob.h"

static const WireField BLOCK_FIELDS[] = {
    FIELD(Block, type, .required = true),
    FIELD(Block, text),
    FIELD(Block, call_id),
    FIELD(Block, tool),
    FIELD(Block, fault),
    FIELD(Block, is_error),
    FIELD(Block, opaque),
    FIELD(Block, media_type),
    FIELD(Block, blob, .valid = blob_id_valid),
};
const WireType WIRE_BLOCK = WIRE_TYPE(Block, BLOCK_FIELDS);

static const WireField MESSAGE_FIELDS[] = {
    FIELD(Message, role, .required = true),
    FIELD(Message, dialect),
    ARRAY_FIELD(Message, blocks, WIRE_BLOCK),
    FIELD(Message, topic),
    FIELD(Message, note),
    FIELD(Message, tokens),
    FIELD(Message, model),
};
const WireType WIRE_MESSAGE = WIRE_TYPE(Message, MESSAGE_FIELDS);

static const WireField REQUEST_FIELDS[] = {
    FIELD(ModelRequest, model),
    FIELD(ModelRequest, head),
    ARRAY_FIELD(ModelRequest, aside, WIRE_MESSAGE),
    FIELD(ModelRequest, purpose),
    FIELD(ModelRequest, thread),
    FIELD(ModelRequest, tools),
    FIELD(ModelRequest, compacted),
};
static const WireType WIRE_REQUEST = WIRE_TYPE(ModelRequest, REQUEST_FIELDS);

static const WireField USAGE_FIELDS[] = {
    FIELD(Usage, input_tokens),       FIELD(Usage, output_tokens), FIELD(Usage, cache_read_tokens),
    FIELD(Usage, cache_write_tokens), FIELD(Usage, cost_micros),
};
const WireType WIRE_USAGE = WIRE_TYPE(Usage, USAGE_FIELDS);

static const WireField REPLY_FIELDS[] = {
    FIELD(ModelReply, model),      STRUCT_FIELD(ModelReply, message, WIRE_MESSAGE),
    FIELD(ModelReply, stop),       STRUCT_FIELD(ModelReply, usage, WIRE_USAGE),
    FIELD(ModelReply, instead_of), FIELD(ModelReply, why),
};
static const WireType WIRE_REPLY = WIRE_TYPE(ModelReply, REPLY_FIELDS);

const JobType JOB_MODEL_CALL = {"model.call", MODEL_STREAM, &WIRE_REQUEST, &WIRE_REPLY,
                                .max_starts = 7};

static const WireField COMPACTION_FIELDS[] = {
    ARRAY_FIELD(Compaction, messages, WIRE_MESSAGE, .required = true),
    FIELD(Compaction, summary),
    FIELD(Compaction, tokens_before),
    FIELD(Compaction, tokens_after),
    STRUCT_FIELD(Compaction, usage, WIRE_USAGE),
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
