/* What is read and removed in clearing away what nothing needs any more. */
#pragma once

#include "common/pg/pool.h"
#include "proto/messages/driver_reports.h"
#include "proto/session/state.h"

/* A session as it was read. `state` is NULL if there is no such session, or if it is damaged. */
typedef struct {
    const char *id;
    int64_t version;
    const SessionState *state;
    bool deleted;
    bool busy;   /* It has a run that has not ended. */
    bool recent; /* Its deletion has only just been asked for. */
} SessionView;
typedef ARRAY(SessionView) SessionViews;

/* Gives the session of each of a driver's sandboxes, in the same order. */
bool sandbox_owners(PgPool *database, const Inventory *inventory, Arena *arena, SessionViews *out,
                    Error *err);

/* Removes expired snapshots and dead jobs, and lets old templates expire. */
bool expire_rows(PgPool *database, int64_t snapshot_kept_ms, Error *err);

/* Takes some of the snapshots that `providers` keep and that no row refers to any more. */
typedef ARRAY(Discard) Discards;
bool discards_take_due(PgPool *database, Strings providers, Arena *arena, Discards *out,
                       Error *err);
bool discard_confirm(PgPool *database, const Discard *done, Error *err);

/* Asks for the deletion of the sessions that have been unused for that long. */
bool deletions_add_unused(PgPool *database, int64_t days, Error *err);
/* Gives some of the sessions whose deletion has been asked for. */
bool deletions_pending(PgPool *database, Arena *arena, SessionViews *out, Error *err);
/* Asks to cancel a session's runs, except those of one workflow. Sets `*asked` if there is any. */
bool deletion_cancel_runs(PgPool *database, const char *session, const char *spared, bool *asked,
                          Error *err);
/* The event of the last start of each sandbox that a session has had, by the sandbox's id. */
json_t *deletion_sandboxes(PgPool *database, const char *session, Error *err);
/* Removes all of a session and audits that, unless the session has changed since it was read. */
bool deletion_remove(PgPool *database, const SessionView *session, bool *removed, Error *err);
