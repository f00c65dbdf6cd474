/*
 * A connector joins Outboard to a place where people talk, such as Slack. It only translates: its
 * WebhookReader makes triggers, and it shows posts. Who may ask, what their words call for, and
 * what is posted when are decided once for all connectors, in requests.c and reporter.c.
 */
#pragma once

#include "common/http/client.h"
#include "proto/messages/thread.h"
#include "services/gateway/triggers/trigger.h"

#define CONNECTOR_CALL_MS (10 * SECOND_MS)
#define CONNECTOR_PAUSES 16
#define ERR_NOT_SET_UP "not_set_up"

/* What one process remembers of one service. Set `settings` and `http`, and zero the rest. */
typedef struct ConnectorState {
    const Settings *settings;
    HttpClient *http;
    Buf token; /* This is for a service that issues its tokens on request. */
    Lock renewal;
    Deadline pauses[CONNECTOR_PAUSES]; /* The connector numbers its rate limits. */
    int sockets;                       /* So many connections are open to take events. */
    bool heard;                        /* A genuine event has come. */
} ConnectorState;

/* An outage, a rate limit and credentials that are refused all fail as transient. */
typedef struct {
    ConnectorState *state;
    Arena *arena;
    Error *err;
} ConnectorCall;

typedef enum {
    POST_NOTE,     /* It replies to one person, who has begun no turn. */
    POST_PROGRESS, /* It is posted again whenever it changes. */
    POST_QUESTION,
    POST_RESULT,
} PostKind;

typedef struct {
    const char *label;
    const char *url;
    bool is_pull;
} PostLink;

typedef struct {
    const char *label;
    const char *words; /* Choosing it must come back as a message with these words. */
} PostChoice;

/* No text in a post may be taken for the service's markup, or mention anybody. */
typedef struct {
    PostKind kind;
    ThreadRef thread;    /* With an empty key, the post begins a thread. */
    const char *id;      /* It is the same for every attempt at this post, and for every edit. */
    const char *message; /* Once it has been posted, this is the service's id for it. */
    bool uncertain;      /* An earlier attempt may have arrived. */
    bool settled;        /* It only brings a message up to date, and is no news. */
    bool failed;
    const char *reader; /* A note is shown to this account alone, where that can be done. */
    bool at_top;        /* The note answers the thread's first message. */
    bool turn_runs;     /* The note comes while the thread is still to hear how a turn ends. */
    bool turn_waits;    /* That turn waits for an answer. */

    const char *headline;
    const char *markdown;
    const char *verbatim;
    const char *tool; /* The agent last called this, on `subject`. */
    const char *subject;
    const json_t *todos; /* These are as in `todos.updated`. */
    ARRAY(PostLink) links;
    ARRAY(PostChoice) choices;
} Post;

typedef struct {
    const char *author;
    const char *text;
} ThreadMessage;

#define THREAD_PICTURES_MAX 10

typedef struct {
    ARRAY(ThreadMessage) messages;
    Slices pictures;
    Strings omissions; /* Each is a sentence about something that could not be read. */
} ThreadContext;

typedef struct {
    const char *source;
    const char *name;
    const WebhookReader *reader;
    const char *where_to_connect; /* This completes "Send this …". */
    const char *channel_noun;

    /* Posts or edits, and sets `post->message`. */
    bool (*post)(ConnectorCall call, Post *post);
    /* Tries the credentials, and says what that has shown. With none, it is ERR_NOT_SET_UP. */
    const char *(*check)(ConnectorCall call);

    /* The rest may be NULL. */

    /* Says whether others than the asker read this place, so that an admin must allow details. */
    bool (*is_shared)(const char *place);
    /* Returns the place of an account's direct messages, or NULL. */
    const char *(*open_direct)(ConnectorCall call, const char *account);
    /* Returns an account's name, or else its id. Without this, a trigger's `login` is the name. */
    const char *(*name_account)(ConnectorCall call, const char *account);
    /* Reads what was said after the message `since`, which may be empty, up to the trigger's. */
    bool (*read_thread)(ConnectorCall call, const Trigger *trigger, const char *since,
                        ThreadContext *out);
} Connector;

/* Fails while the service has asked for a pause under this limit. */
static inline bool connector_check_pause(ConnectorCall call, size_t limit, const char *name) {
    int64_t left_ms = deadline_left_ms(call.state->pauses[limit]);
    if (left_ms) {
        error_set(call.err, ERR_UNAVAILABLE, true, "%s's rate limit has been reached", name);
        call.err->retry_after_ms = left_ms;
    }
    return !left_ms;
}
