/* A model API. Adding one is a folder here and a row in EACH_DIALECT. Dialects do no I/O. */
#pragma once

#include "services/scheduler/models/endpoint.h"
#include "services/scheduler/models/reply.h"

#define CACHE_BREAKPOINT ",\"cache_control\":{\"type\":\"ephemeral\"}"

/* A conversation in a dialect's own JSON, built one message at a time. */
typedef struct {
    unsigned quirks; /* The model's, set before the first message. */
    Buf system;
    Buf messages;        /* The array's brackets are left out, and the last message may be open. */
    const char *open_as; /* The role of that last one, as a literal. */
    Buf postponed;       /* This must wait until every call has its result. */
    /* Where in `messages` the request before this one ended, and where this one does. */
    size_t breakpoints[2];
    bool turn_begun_unthinking; /* The first reply to the latest prompt has no reasoning. */
    bool awaits_first_reply;
} Transcript;

void transcript_free(Transcript *transcript);
DEFINE_SCOPED(Transcript, transcript_free)

/* Notes that the request could end with the object that `messages` now ends with. */
void transcript_mark(Transcript *transcript);
/* Notes that a reply follows, so that the latest mark is where a request did end. */
void transcript_pass_mark(Transcript *transcript);
/* Copies the messages, with `cache_control` at the marks if `cached`. */
void transcript_write_messages(Buf *out, const Transcript *transcript, bool cached);

/* Whether `block` is an image that came with that tool result. */
bool picture_belongs_to(const Block *block, const Block *result);
/* Appends an image block as a data URL, in quotes. */
void picture_quote_url(Buf *out, const Block *image);

typedef struct {
    const char *id;    /* This is the model's name without its provider. */
    const char *tools; /* write_tools wrote these. An aside has NULL here. */
    int64_t max_output_tokens;
    bool only_caches; /* The reply is not wanted, so it is to be as short as can be. */
    Reasoning reasoning;
    const char *effort;    /* May be empty, as may the rest. */
    const char *cache_key; /* It is the same for all the requests of a conversation. */
    Slice patches[2];      /* JSON objects to merge into the request, where null removes a field. */
} RequestOptions;

/* Adds OpenAI's `prompt_cache_key`, if the model takes one. */
void request_add_cache_key(json_t *fields, const Transcript *transcript,
                           const RequestOptions *options);
/* Writes `fields`, which it steals, with the patches and the tools, and leaves the object open. */
void request_open(Buf *out, json_t *fields, const RequestOptions *options);

struct Dialect {
    const char *name; /* A model's name starts with this. */
    const char *default_model;
    bool transcribes; /* Its servers have /audio/transcriptions. */
    unsigned quirks;  /* These hold for all its models. */
    /* The endpoint of that name, up to `needs_key`. */
    Endpoint (*own_endpoint)(const Settings *settings);
    /* Fills in the rest, for that or any other. */
    void (*address)(Endpoint *endpoint, const Settings *settings, Arena *arena);
    /* The system's messages come first. */
    void (*append)(Transcript *transcript, const Message *message);
    /* Writes them as a JSON array. Each is {name, description, input_schema}. With
     * QUIRK_CUSTOM_TOOLS, the one that takes a patch has a `grammar` too. */
    void (*write_tools)(Buf *out, const json_t *tools);
    /* Must not change `transcript`, so that the next request starts with the same bytes. */
    void (*write_request)(Buf *out, const Transcript *transcript, const RequestOptions *options);
    /* Takes the data of one event of the streamed reply. */
    bool (*take_event)(ReplyDraft *reply, Slice data, Error *err);
};
