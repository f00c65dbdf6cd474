/* The logs as they are stored, trusting nothing about them; and what admins do to them. */
#pragma once

#include "services/gateway/store/store.h"

/* A log is named by its session's id, or is ADMIN_LOG. */
typedef struct {
    int64_t seq;
    const char *mac;  /* in hex, as are the others here */
    int64_t last_seq; /* of its rows, which ought to be the same */
    bool exists;
} LogHead;

typedef struct {
    int64_t seq;
    const char *type;
    const char *key_id;
    const char *mac;
    Slice payload;
} LogRow;
typedef ARRAY(LogRow) LogRows;

/* The first id after `after` that a session or an event has; "" if there is none. */
const char *audit_next_log(PgPool *database, const char *after, Arena *arena, Error *err);
bool audit_head(PgPool *database, const char *log, Arena *arena, LogHead *out, Error *err);
/* Some of the rows from just above `after` up to `last`; one at least, if there is any. */
bool audit_rows(PgPool *database, const char *log, int64_t after, int64_t last, Arena *arena,
                LogRows *out, Error *err);
/* The heads that the admin log has of deleted sessions, by their ids. */
json_t *audit_deleted_heads(PgPool *database, Strings sessions, Error *err);
/* ERR_NOT_FOUND unless an event of the session names that patch. */
bool audit_find_patch(PgPool *database, const char *session, const char *patch, Error *err);

/* Logs an admin's action that writes nothing else. Steals `data`. */
bool audit_note(PgPool *database, const char *type, const char *user, json_t *data, Error *err);
/* Waits a little for a scheduler to chain the actions that have been noted. */
bool audit_await_chained(PgPool *database, Error *err);

#define ERR_HOLDS_TEMPLATE "snapshot_in_use"

/* Closes the session to new runs, and asks the schedulers to remove it. */
bool session_request_deletion(PgPool *database, const char *id, const char *user, Error *err);
