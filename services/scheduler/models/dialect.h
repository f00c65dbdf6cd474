/* A model API. Adding one is a folder here and a row in dialect.c. Dialects do no I/O. */
#pragma once

#include "proto/settings.h"
#include "services/scheduler/models/reply.h"

/* A conversation in a dialect's own JSON, built one message at a time. */
typedef struct {
    Buf system;
    Buf messages;        /* without the array's brackets, and maybe with the last one left open */
    const char *open_as; /* the dialect's note of that; a literal */
    Buf postponed; /* what must wait until every call has its result */
} Transcript;

void transcript_free(Transcript *transcript);
DEFINE_SCOPED(Transcript, transcript_free)

/* Whether `block` is an image that came with that tool result. */
bool image_belongs_to(const Block *block, const Block *result);
/* Appends an image block as a data URL, in quotes. */
void image_quote_url(Buf *out, const Block *image);

typedef struct {
    const char *id;      /* the model's, without the provider */
    const json_t *tools; /* each {name, description, input_schema}; NULL for an aside */
    int64_t max_output_tokens;
} RequestOptions;

typedef struct {
    const char *base_url;
    const char *chat_url;
    const char *models_url;
    const char *key; /* may be empty, for a server of one's own */
    bool is_default; /* the provider's own URL, which needs a key */
    Strings headers;
} Endpoint;

typedef struct {
    const char *name; /* what a model's name starts with */
    const char *default_model;
    const char *key_variable;
    const char *url_variable;
    Endpoint (*endpoint)(const Settings *settings, Arena *arena);
    /* `system` is set apart, and may be emptied and made again at any time. */
    void (*append)(Transcript *transcript, const Message *message);
    /* Must not change `transcript`, so that the next request starts with the same bytes. */
    void (*write_request)(Buf *out, const Transcript *transcript, const RequestOptions *options);
    /* Takes the data of one event of the streamed reply. */
    bool (*take_event)(ReplyDraft *reply, Slice data, Error *err);
} Dialect;

extern const Dialect ANTHROPIC_DIALECT;
extern const Dialect OPENAI_DIALECT;
extern const Dialect RESPONSES_DIALECT;

typedef struct {
    const char *name; /* PROVIDER/ID */
    const char *id;
    const Dialect *dialect;
    Endpoint endpoint;
    int64_t window_tokens;
} Model;

#define UNKNOWN_WINDOW_TOKENS 128000

/* An empty `name` means OUTBOARD_MODEL, or else the default of the first provider with a key. */
bool model_resolve(const char *name, const Settings *settings, Arena *arena, Model *out,
                   Error *err);
