#include "proto/messages/memory.h"

#include "proto/messages/model_jobs.h"

#include <ctype.h>

#define MAX_STARTS 6

static const WireField MEMORY_FIELDS[] = {
    FIELD("repo", Memory, repo),
    FIELD("text", Memory, text),
    FIELD("id", Memory, id),
    FIELD("accepted", Memory, accepted),
};
static const WireType WIRE_MEMORY = WIRE_TYPE(Memory, MEMORY_FIELDS);

const JobType JOB_MEMORY_PROPOSE = {"memory.propose", MODEL_STREAM, &WIRE_MEMORY, &WIRE_MEMORY,
                                    MAX_STARTS};

static const WireField RECALL_FIELDS[] = {FIELD("repos", RecallRequest, repos)};
static const WireType WIRE_RECALL = WIRE_TYPE(RecallRequest, RECALL_FIELDS);

static const WireField RECALLED_FIELDS[] = {
    ARRAY_FIELD("memories", RecallResult, memories, WIRE_MEMORY),
};
static const WireType WIRE_RECALLED = WIRE_TYPE(RecallResult, RECALLED_FIELDS);

const JobType JOB_MEMORY_RECALL = {"memory.recall", MODEL_STREAM, &WIRE_RECALL, &WIRE_RECALLED,
                                   MAX_STARTS};

/* A model reads Unicode's tag characters, which the person who accepts a note does not see. */
static bool is_hidden(Slice text) {
    return iscntrl((unsigned char)text.data[0]) || slice_starts_with(text, S("\xF3\xA0"));
}

const char *memory_text_clean(Slice text, Arena *arena, Error *err) {
    SCOPED(Buf) line = {0};
    for (text = slice_trim(text); text.len; text = slice_skip(text, 1)) {
        if (isspace((unsigned char)text.data[0])) {
            buf_add_text(&line, slice_ends_with(buf_slice(&line), S(" ")) ? "" : " ");
        } else if (is_hidden(text)) {
            fail(err, ERR_INVALID, "must not hold invisible characters");
            return NULL;
        } else {
            buf_add_byte(&line, text.data[0]);
        }
    }
    if (line.len == 0 || line.len > MEMORY_MAX_BYTES) {
        fail(err, ERR_INVALID, "must have 1 to %d bytes", MEMORY_MAX_BYTES);
        return NULL;
    }
    return arena_text(arena, buf_slice(&line));
}
