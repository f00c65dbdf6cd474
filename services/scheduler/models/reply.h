/* A model's reply while it streams in, in no dialect. */
#pragma once

#include "common/base/buf.h"
#include "common/base/json.h"
#include "proto/messages/model_jobs.h"
#include "services/scheduler/models/refusal.h"

/* Servers that count in UTF-16 may end one delta, and begin the next, inside a character. */

#define ESCAPE_BYTES 6

/* Starts zeroed. */
typedef struct {
    char high[ESCAPE_BYTES];
    bool waiting;  /* The latest event ended a string with that first half. */
    bool rejoined; /* The latest event was given the first half from the one before. */
} Surrogates;

#define REPLY_MAX_BYTES (8 * MIB)
#define REPLY_BLOCKS_MAX 256

typedef struct {
    const char *type;
    int64_t index; /* This is the provider's own number for the block. */
    Buf text;
    const char *call_id;
    const char *tool;
    json_t *opaque;
    const char *label;    /* This is as in Block. */
    const char *argument; /* If this is set, a call's text is not JSON but this one argument. */
} BlockDraft;

/* Set `on_delta` and `arg` if wanted, and zero the rest. */
typedef struct {
    void (*on_delta)(void *arg, const char *block_type, Slice text);
    void *arg;
    ARRAY(BlockDraft) blocks;
    const char *stop;
    Usage usage;
    double billed_usd; /* What the provider says that it charged, or 0. */
    size_t events;
    size_t bytes;
    bool stopped;  /* The provider has said why the model stopped. */
    bool complete; /* The closing event has come. */
    Surrogates surrogates;
    Arena arena;
} ReplyDraft;

void reply_draft_free(ReplyDraft *reply);
DEFINE_SCOPED(ReplyDraft, reply_draft_free)

/* The pointer is valid until the next block is added. NULL past the limit. */
BlockDraft *reply_add_block(ReplyDraft *reply, const char *type, int64_t index, Error *err);
/* The latest block with that index, or NULL. */
BlockDraft *reply_find_block(const ReplyDraft *reply, int64_t index);
bool reply_add_text(ReplyDraft *reply, BlockDraft *block, Slice text, Error *err);
/* Counts towards REPLY_MAX_BYTES what is kept other than as text. */
bool reply_count(ReplyDraft *reply, size_t bytes, Error *err);
/* Appends a piece of the latest event, mending a character that was split between two events. */
void reply_join(const ReplyDraft *reply, Buf *text, Slice piece);

/* Parses an event's data. Fails with the provider's own error if that is what it holds. */
json_t *reply_parse_event(ReplyDraft *reply, Slice data, Error *err);

/* Takes usage in OpenAI's forms, whose counts' names begin with `in` and `out`. */
void reply_take_usage(ReplyDraft *reply, const json_t *usage, const char *in, const char *out);
/* Takes the provider's reason for the model's stopping. Fails if that means a failure. */
bool reply_stop(ReplyDraft *reply, Slice reason, Error *err);

/* Nine letters and digits, which every provider takes and Mistral demands. */
const char *call_id_make(uint64_t number, Arena *arena);

/* Fails unless the stream was complete. Calls without an id of their own get one from `seed`. */
bool reply_finish(const ReplyDraft *reply, uint64_t seed, Arena *arena, ModelReply *out,
                  Error *err);
