#include "proto/model_jobs.h"

#define MODEL_NAME_MAX_BYTES 200

static const WireField BLOCK_FIELDS[] = {
    FIELD(Block, type, .required = true),
    FIELD(Block, text),
    FIELD(Block, call_id),
    FIELD(Block, tool),
    FIELD(Block, fault),
    FIELD(Block, is_error),
    FIELD(Block, opaque),
};
const WireType WIRE_BLOCK = WIRE_TYPE(Block, BLOCK_FIELDS);

static const WireField MESSAGE_FIELDS[] = {
    FIELD(Message, role, .required = true),
    FIELD(Message, dialect),
    ARRAY_FIELD(Message, blocks, WIRE_BLOCK),
};
const WireType WIRE_MESSAGE = WIRE_TYPE(Message, MESSAGE_FIELDS);

static const WireField REQUEST_FIELDS[] = {
    FIELD(ModelRequest, model),
    FIELD(ModelRequest, head),
    ARRAY_FIELD(ModelRequest, aside, WIRE_MESSAGE),
};
static const WireType WIRE_REQUEST = WIRE_TYPE(ModelRequest, REQUEST_FIELDS);

static const WireField USAGE_FIELDS[] = {
    FIELD(Usage, input_tokens),
    FIELD(Usage, output_tokens),
    FIELD(Usage, cache_read_tokens),
    FIELD(Usage, cache_write_tokens),
};
static const WireType WIRE_USAGE = WIRE_TYPE(Usage, USAGE_FIELDS);

static const WireField REPLY_FIELDS[] = {
    FIELD(ModelReply, model),
    STRUCT_FIELD(ModelReply, message, WIRE_MESSAGE),
    FIELD(ModelReply, stop),
    STRUCT_FIELD(ModelReply, usage, WIRE_USAGE),
};
static const WireType WIRE_REPLY = WIRE_TYPE(ModelReply, REPLY_FIELDS);

const JobType JOB_MODEL_CALL = {"model.call", MODEL_STREAM, &WIRE_REQUEST, &WIRE_REPLY,
                                .max_starts = 7};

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

bool model_name_check(Slice name, Error *err) {
    Slice id = name;
    Slice provider = slice_split(&id, '/');
    bool known = slice_is(provider, "anthropic") || slice_is(provider, "openai") ||
                 slice_is(name, SCRIPTED_MODEL);
    if (!known || id.len == 0 || name.len > MODEL_NAME_MAX_BYTES || !slice_is_word(id, "-_.:/@+")) {
        return fail(
            err, ERR_INVALID,
            "must be anthropic/ID, or openai/ID for any server that speaks Chat Completions");
    }
    return true;
}
