/* Conversations, in no provider's dialect, and the job that asks a model to continue one. */
#pragma once

#include "common/queue/job.h"
#include "proto/model_list.h"

#define ROLE_SYSTEM "system"
#define ROLE_USER "user"
#define ROLE_ASSISTANT "assistant"

#define BLOCK_TEXT "text"
#define BLOCK_REASONING "reasoning"
#define BLOCK_TOOL_CALL "tool_call"
#define BLOCK_TOOL_RESULT "tool_result"
/* With a `call_id`, it follows that call's result and is part of it. */
#define BLOCK_IMAGE "image"

typedef struct {
    const char *type;
    Slice text; /* UTF-8. For a tool call, its arguments: always a JSON object */
    const char *call_id;
    const char *tool;
    const char *fault; /* why a tool call's own arguments were unusable */
    bool is_error;
    Slice opaque; /* JSON that only the dialect which wrote it understands, and wants back */
    const char *media_type; /* of an image, whose bytes are in `text` */
    const char *blob;       /* or here, until pictures_load has fetched them for a dialect */
    const char *label; /* The dialect's own word for this kind of block, which it wants back. */
} Block;
typedef ARRAY(Block) Blocks;
extern const WireType WIRE_BLOCK;

/*
 * Its text is a JSON array of {name, description, input_schema}, offered beside the built-in ones.
 * An item {down: PREFIX} stands for the tools of a server that could not be asked for them.
 */
#define TOPIC_TOOLS "tools"
#define TOPIC_TODOS "todos"

typedef struct {
    const char *role;
    const char *dialect; /* of the model that wrote it */
    Blocks blocks;
    /*
     * If set, it stands until there is another on this topic, and so outlasts a compaction. A
     * system message that comes after a reply is sent as a notice, so that the prefix stays.
     */
    const char *topic;
    bool note;         /* in the user's role, but from Outboard */
    int64_t tokens;    /* of the whole conversation up to here, if a provider has counted them */
    const char *model; /* that wrote it, and alone is given its `opaque` parts */
    int64_t prefix;    /* A hash of all that the model had been sent when it wrote this. */
    /* The model refused these in the earlier messages, so it is never sent them again. */
    bool refused_images;
    bool refused_reasoning;
} Message;
typedef ARRAY(Message) Messages;
#define NOTICE_HEAD "[Notice from Outboard] "
extern const WireType WIRE_MESSAGE;

Message message_of_text(Arena *arena, const char *role, Slice text);
/* All blocks of one type, joined. */
Slice message_text(Arena *arena, const Message *message, const char *block_type);
/* Adds `note` to the words that each image came with, in place of the image. */
void message_replace_images(Message *message, const char *note, Arena *arena);
/* Adds a message, in the place of an earlier one on its topic if there is one. */
void messages_keep_standing(Messages *standing, const Message *message, Arena *arena);

#define PURPOSE_COMMIT "commit"
#define PURPOSE_PULL_REQUEST "pull_request"
#define PURPOSE_TITLE "title"
#define PURPOSE_SUMMARY "summary"
#define PURPOSE_CACHE "cache"
#define PURPOSE_PROBE "probe"

/* Either a stored conversation, with the tools; or one aside, without tools or watchers. */
typedef struct {
    const char *model;
    int64_t head;
    Messages aside;
    const char *purpose; /* of an aside */
    const char *thread;  /* a subagent's run; empty for the session's own conversation */
    Strings tools;       /* the built-in ones to offer; none stands for all */
    bool compacted;      /* just now, so it is sent however full it looks */
    const char *effort;  /* Empty for the model's default. */
    bool light;          /* It is work for the model's helper, if it has one. */
    bool limits_cost;    /* The turn has a budget of money, of which this much is left: */
    int64_t left_micros;
} ModelRequest;

/* The conversation has nearly filled the model's window, or has been refused as too long. */
#define ERR_CONTEXT_OVERFLOW "context_overflow"

#define ERR_BUDGET "budget_exceeded"

#define STOP_END "end"
#define STOP_CUT "max_tokens"
#define STOP_PAUSED "paused"
#define STOP_REFUSED "refused"

typedef struct {
    int64_t input_tokens; /* not counting those read from or written to a cache */
    int64_t output_tokens;
    int64_t cache_read_tokens;
    int64_t cache_write_tokens;
    int64_t cost_micros; /* In millionths of a dollar. */
    bool unpriced;       /* The cost is not known. */
} Usage;
extern const WireType WIRE_USAGE;

int64_t usage_tokens(const Usage *usage);
int64_t usage_prompt_tokens(const Usage *usage);
/* Brings the provider's counts within reason, and works out their cost. */
void usage_settle(Usage *usage, const Price *price);

/* One request to a provider. A job's outcome lists those that it made, to be stored with it. */
typedef struct {
    const char *id;
    const char *payer;
    const char *model;
    const char *purpose;
    Usage usage;
    int64_t elapsed_ms;
    int64_t ended_ms;
    const char *error_code; /* Empty if it was answered. */
} Spending;
typedef ARRAY(Spending) Spendings;
typedef struct {
    Spendings calls;
} Bill;
extern const WireType WIRE_BILL;

typedef struct {
    const char *model;
    Message message;
    const char *stop;
    Usage usage;
    const char *instead_of; /* the model that was down, if its fallback answered */
    const char *why;
    const char *effort;        /* Empty if none was sent. */
    const char *images_unseen; /* Why the model was not shown new images, if it was not. */
    /* The provider's cache lasts this long unused, and is worth so many refreshes. */
    int64_t cache_ms;
    int64_t cache_refreshes;
    int64_t asked_ms;
} ModelReply;

#define MODEL_STREAM "outboard:jobs:model"
extern const JobType JOB_MODEL_CALL;
/* Sends a ModelRequest again, only so that the provider keeps its cache. It has no result. */
extern const JobType JOB_MODEL_REFRESH;

/*
 * Makes a shorter conversation to go on from. Its request is a ModelRequest; if that is `compacted`
 * already, no image is kept.
 */
extern const JobType JOB_MODEL_COMPACT;
typedef struct {
    Messages messages; /* from the root on */
    Slice summary;
    int64_t tokens_before; /* estimated, as is the next */
    int64_t tokens_after;
    Usage usage;
} Compaction;
