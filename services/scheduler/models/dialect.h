/* A model API. Adding one is a folder here and a row in EACH_DIALECT. Dialects do no I/O. */
#pragma once

#include "proto/settings.h"
#include "services/scheduler/models/reply.h"

/* A conversation in a dialect's own JSON, built one message at a time. */
typedef struct {
    Buf system;
    Buf messages;        /* without the array's brackets, and maybe with the last one left open */
    const char *open_as; /* the dialect's note of that; a literal */
    Buf postponed;       /* what must wait until every call has its result */
} Transcript;

void transcript_free(Transcript *transcript);
DEFINE_SCOPED(Transcript, transcript_free)

/* Whether `block` is an image that came with that tool result. */
bool image_belongs_to(const Block *block, const Block *result);
/* Appends an image block as a data URL, in quotes. */
void image_quote_url(Buf *out, const Block *image);

typedef struct {
    const char *id;    /* the model's, without the provider */
    const char *tools; /* what write_tools wrote; NULL for an aside */
    int64_t max_output_tokens;
} RequestOptions;

typedef struct {
    const char *base_url;
    const char *key;          /* may be empty, for a server of one's own */
    const char *url_variable; /* where those two are set, for errors to name */
    const char *key_variable;
    bool needs_key;
    bool omits_done; /* its streams have no closing event */
    const char *chat_url;
    const char *models_url;
    Strings headers;
} Endpoint;

typedef struct {
    const char *name; /* what a model's name starts with */
    const char *default_model;
    bool transcribes; /* at /audio/transcriptions */
    /* The endpoint of that name, up to `omits_done`. */
    Endpoint (*own_endpoint)(const Settings *settings);
    /* Fills in the rest, for that or any other. */
    void (*address)(Endpoint *endpoint, const Settings *settings, Arena *arena);
    /* `system` is set apart, and may be emptied and made again at any time. */
    void (*append)(Transcript *transcript, const Message *message);
    /* Writes them as a JSON array. Each is {name, description, input_schema}. */
    void (*write_tools)(Buf *out, const json_t *tools);
    /* Must not change `transcript`, so that the next request starts with the same bytes. */
    void (*write_request)(Buf *out, const Transcript *transcript, const RequestOptions *options);
    /* Takes the data of one event of the streamed reply. */
    bool (*take_event)(ReplyDraft *reply, Slice data, Error *err);
} Dialect;

#define DECLARE_DIALECT(name, dialect) extern const Dialect dialect;
EACH_DIALECT(DECLARE_DIALECT)

typedef struct {
    const char *name; /* PROVIDER/ID */
    const char *id;
    const Dialect *dialect;
    Endpoint endpoint;
    int64_t window_tokens;
    int64_t max_output_tokens;
    Price price;
    const char *fallback; /* or empty */
} Model;

/* An empty `name` means OUTBOARD_MODEL, or else the default of the first provider with a key. */
bool model_resolve(const char *name, const Settings *settings, Arena *arena, Model *out,
                   Error *err);
