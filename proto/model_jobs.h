/* Conversations, in no provider's dialect, and the job that asks a model to continue one. */
#pragma once

#include "common/queue/job.h"

#define ROLE_SYSTEM "system"
#define ROLE_USER "user"
#define ROLE_ASSISTANT "assistant"

#define BLOCK_TEXT "text"
#define BLOCK_REASONING "reasoning"
#define BLOCK_TOOL_CALL "tool_call"
#define BLOCK_TOOL_RESULT "tool_result"

typedef struct {
    const char *type;
    Slice text; /* UTF-8. For a tool call, its arguments: always a JSON object */
    const char *call_id;
    const char *tool;
    const char *fault; /* why a tool call's own arguments were unusable */
    bool is_error;
    Slice opaque; /* JSON that only the dialect which wrote it understands, and wants back */
} Block;
typedef ARRAY(Block) Blocks;
extern const WireType WIRE_BLOCK;

typedef struct {
    const char *role;
    const char *dialect; /* of the model that wrote it */
    Blocks blocks;
} Message;
extern const WireType WIRE_MESSAGE;

Message message_of_text(Arena *arena, const char *role, Slice text);
/* All blocks of one type, joined. */
Slice message_text(Arena *arena, const Message *message, const char *block_type);

/* Either a stored conversation, with the tools; or one aside, without tools or watchers. */
typedef struct {
    const char *model;
    int64_t head;
    ARRAY(Message) aside;
} ModelRequest;

#define STOP_END "end"
#define STOP_CUT "max_tokens"
#define STOP_PAUSED "paused"
#define STOP_REFUSED "refused"

typedef struct {
    int64_t input_tokens; /* not counting those read from or written to a cache */
    int64_t output_tokens;
    int64_t cache_read_tokens;
    int64_t cache_write_tokens;
} Usage;

typedef struct {
    const char *model;
    Message message;
    const char *stop;
    Usage usage;
} ModelReply;

#define MODEL_STREAM "outboard:jobs:model"
extern const JobType JOB_MODEL_CALL;

#define SCRIPTED_MODEL "scripted/demo"

/* Checks the form PROVIDER/ID. */
bool model_name_check(Slice name, Error *err);
