/* The logs as they are stored, trusting nothing about them; and what admins do to them. */
#pragma once

#include "services/gateway/store/rows.h"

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
const char *audit_next_log(Db db, const char *after);
bool audit_head(Db db, const char *log, LogHead *out);
/* Some of the rows from just above `after` up to `last`; one at least, if there is any. */
bool audit_rows(Db db, const char *log, int64_t after, int64_t last, LogRows *out);
/* Maps each session's id to its head in the admin log, or to null if it was never deleted. */
json_t *audit_deleted_heads(Db db, Strings sessions);

/* Logs an admin's action that writes nothing else. Steals `data`. */
bool audit_note(Db db, const char *type, const char *user, json_t *data);
/* Waits a little for a scheduler to chain the actions that have been noted. */
bool audit_await_chained(Db db);
