/* A session that an editor has open, and the ways to show something there. */
#pragma once

#include "services/cli/acp/rpc.h"
#include "services/cli/checkout.h"
#include "services/cli/invocation.h"

typedef struct {
    Rpc rpc;
    Invocation *invocation;
    Client client; /* It holds the key, and any Outboard that was started for the editor. */
    Lock opening;
    bool has_forms; /* The editor can ask its user for words. */
    List sessions;
} Editor;

/* The text or the reasoning of the reply under way. */
typedef struct {
    int64_t message; /* It is 0 until some of it has been shown. */
    Buf shown;
} Prose;

typedef struct {
    ListNode node;
    Editor *editor;
    Arena arena;
    const char *id;
    const char *cwd;
    const char *top; /* That lies in this checkout, or else this is NULL. */
    bool unused;     /* It was made for this editor, and has had no message. */
    Buf remarks; /* These are shown with the next prompt, since a new thread shows nothing yet. */

    /* config.c keeps these. */
    bool plans;
    json_t *settings; /* It has the session's `model` and `effort`. */
    json_t *models;

    /* updates.c keeps these. */
    int64_t seq;
    int64_t messages;
    Prose text;
    Prose reasoning;
    Buf asides;        /* These lines wait for the end of the reply under way. */
    Buf turn;          /* This run has the latest turn. */
    json_t *calls;     /* It has the latest output of each call that has not ended. */
    json_t *subagents; /* Its keys are runs. */

    /* permissions.c keeps these. */
    json_t *questions; /* These are open, and are keyed by their ids. */
    List askers;

    /* watch.c and prompt.c keep these. */
    bool replaying;
    bool watched;
    Error lost; /* The watch has ended for this reason. */
    /* While a request is in flight, events are held, since they may be of the run that it makes. */
    int sending;
    json_t *held;
    json_t *own_runs; /* Its keys are the unfinished runs that this editor has begun. */
    json_t *endings;  /* While there are prompts, it has the data of run.finished by run. */
    List prompts;
    Cond changed;
    FiberGroup fibers;
} EditorSession;

/* Fills in a zeroed Client for one request. `repo` may be NULL, or a checkout that it will name. */
bool editor_connect(Editor *editor, const char *repo, Client *client, Error *err);

/* Adds it to the editor's list. `about` is the session as the API gives it. */
EditorSession *editor_session_new(Editor *editor, const json_t *about, const char *cwd,
                                  const OwnCheckout *checkout);
void editor_session_free(EditorSession *session);
/* Returns the one that `params.sessionId` names, or NULL. */
EditorSession *editor_session_of(Editor *editor, const json_t *params, Error *err);

/* Sends a session/update of that kind. It steals `members`. */
void session_update(EditorSession *session, const char *kind, json_t *members);
/* Adds to a message. If `*message` is 0, it begins one, and sets that. */
void session_chunk(EditorSession *session, const char *kind, int64_t *message, Slice text);
/* Shows plain text as a message of its own, in Outboard's voice. */
void session_note(EditorSession *session, const char *format, ...) PRINTF_LIKE(2, 3);

json_t *text_block(Slice text);
/* Appends Markdown that shows `text` as it is. */
void add_fenced(Buf *out, Slice text);
/* Whether the run `inner` is `outer`, or lies below it. */
bool run_is_within(const char *inner, const char *outer);
