/*
 * The gateway's reads and writes. It never changes a session's state or log: it adds rows that ask
 * the engine to, each in one statement. What is not there fails as ERR_NOT_FOUND.
 */
#pragma once

#include "common/crypto/hash.h"
#include "common/pg/pool.h"
#include "proto/messages/live.h"
#include "proto/session/inputs.h"

#define UNFINISHED_RUNS_MAX 64 /* in one session */

#define ERR_ARCHIVED "session_archived"
#define ERR_QUEUE_FULL "queue_full"
#define ERR_KEY_REUSED "idempotency_key_reused"
#define KEY_REUSED_WORDS "this key was used before, for another request"

/* Who is making a row. Making the same `id` again is a repeat, if the fingerprint is the same. */
typedef struct {
    const char *id;
    const char *user;
    Digest fingerprint;
} Creation;

typedef struct {
    const char *id;
    int64_t number;
    const char *title;
    int64_t created_ms;
    int64_t updated_ms;
    int64_t archived_ms;
    int64_t last_seq;
    const char *owner;
    const SessionState *state;
    bool damaged; /* which only a list puts up with */
} StoredSession;
typedef ARRAY(StoredSession) StoredSessions;

#define SESSION_COLUMNS \
    "id, number, title, created_at, updated_at, archived_at, log_seq, created_by, state"
/* Takes those from `row`. */
/* One that is damaged reads as empty, so that it hides no others. */
void session_read_listed(PgRow *row, Arena *arena, StoredSession *out);

/* What a new session takes over from another. */
typedef struct {
    const char *snapshot; /* becomes its first checkpoint; NULL for nothing */
    bool forks;           /* the conversation and the turns up to that snapshot come too */
} Origin;

bool session_insert(PgPool *database, const Creation *creation, const char *title,
                    const SessionState *state, Origin origin, Error *err);
bool session_select(PgPool *database, const char *id, Arena *arena, StoredSession *out, Error *err);
/* `*id` is NULL if the user has no unarchived session of that name. */
bool session_select_named(PgPool *database, const char *user, const char *name, Arena *arena,
                          const char **id, Error *err);
/* Newest first, from just below `before_number`: those that `user` has a standing in, or all. */
bool sessions_select(PgPool *database, const char *user, bool archived, int64_t before_number,
                     int64_t limit, Arena *arena, StoredSessions *out, Error *err);
/* Only `id` and `last_seq` are set; the latter is -1 for one that has been deleted. */
bool sessions_select_heads(PgPool *database, Strings ids, Arena *arena, StoredSessions *out,
                           Error *err);

typedef struct {
    const char *session;
    const char *workflow;
    Slice input;
    const char *title; /* for the session, if it has none; may be NULL */
    bool archives;     /* closes the session to new runs, and cancels those it has */
} NewRun;

/* The most unfinished runs that there may be. */
typedef struct {
    int64_t in_all;
    int64_t of_a_user;
} Backlog;

typedef struct {
    const char *id;
    int64_t number;
    const char *session;
    const char *workflow;
    const char *status;
    Slice result;
    const char *error_code;
    const char *error_message;
    int64_t created_ms;
    int64_t started_ms;
    int64_t finished_ms;
    const char *user; /* empty for a run of Outboard's own */
    Slice waiting_on; /* JSON, which only await_run fills in */
} StoredRun;
typedef ARRAY(StoredRun) StoredRuns;

bool run_insert(PgPool *database, const Creation *creation, const NewRun *run, Backlog limits,
                Error *err);
/* Fails as run_insert would for want of room, unless the run is there already. */
bool run_check_backlog(PgPool *database, const Creation *creation, Backlog limits, Error *err);
bool run_select(PgPool *database, const char *id, Arena *arena, StoredRun *out, Error *err);
/* The runs that users began, newest first, without their results. */
bool runs_select(PgPool *database, const char *session, int64_t before_number, int64_t limit,
                 Arena *arena, StoredRuns *out, Error *err);
/* Does nothing to a run that has finished. */
bool run_request_cancel(PgPool *database, const char *id, const char *user, Error *err);

typedef struct {
    const char *run;
    int64_t number;
    const char *kind;
    const char *status;
    int64_t attempts;
    const char *worker;
    const char *error_code;
    const char *error_message;
    int64_t created_ms;
    int64_t started_ms;
    int64_t finished_ms;
} StoredStep;
typedef ARRAY(StoredStep) StoredSteps;

/* The steps of a run and of its children, ended or not, oldest first. */
bool steps_select(PgPool *database, const char *run, int64_t skipped, int64_t limit, Arena *arena,
                  StoredSteps *out, Error *err);

typedef struct {
    const char *id;
    int64_t number;
    const char *session;
    const char *kind;
    int64_t turn;
    const char *provider;
    const char *reference;
    int64_t size_bytes;
    int64_t created_ms;
    int64_t expires_ms;
    Slice state;
} StoredSnapshot;
typedef ARRAY(StoredSnapshot) StoredSnapshots;

/* Those that have expired are not there. */
bool snapshot_select(PgPool *database, const char *id, Arena *arena, StoredSnapshot *out,
                     Error *err);
bool snapshot_select_turn(PgPool *database, const char *session, int64_t turn, Arena *arena,
                          StoredSnapshot *out, Error *err);
/*
 * Newest first, without their states: all of a session's; or, for NULL, those that users took, in
 * the sessions that `user` has a standing in or, for NULL again, in any.
 */
bool snapshots_select(PgPool *database, const char *session, const char *user,
                      int64_t before_number, int64_t limit, Arena *arena, StoredSnapshots *out,
                      Error *err);
/* Makes it expire now. */
bool snapshot_delete(PgPool *database, const char *id, Error *err);

/* Asks the engine to log it. */
bool use_insert(PgPool *database, const char *session, const char *user, const DirectUse *use,
                Error *err);

/* The events after `seq`: at most `limit`, and fewer if they are large, but one if there is any. */
bool events_select(PgPool *database, const char *session, int64_t seq, int64_t limit,
                   int64_t max_bytes, Arena *arena, LiveEvents *out, Error *err);
/* May read the whole log. */
bool events_include(PgPool *database, const char *session, const char *type, bool *out, Error *err);
