/* Automations, and the record of their firings. */
#pragma once

#include "services/gateway/auth/caller.h"
#include "services/gateway/store/rows.h"

#define AUTOMATIONS_OF_A_USER_MAX 200
#define FIRINGS_KEPT 1000

typedef struct {
    const char *name;
    const char *task;
    Slice payload;
    const char *cron; /* empty for none */
    const char *timezone;
    bool paused;
    int64_t next_ms;
} Automation;

/* Only these are written, so that a change undoes no other. */
typedef struct {
    bool name;
    bool payload;
    bool schedule;
    bool paused;
} AutomationParts;

/* These return it as the API shows it. `trigger` is NULL for one without a webhook. */
json_t *automation_insert(PgPool *database, const Creation *creation, Role role,
                          const Automation *automation, const char *trigger, Error *err);
json_t *automation_update(PgPool *database, const char *id, const Automation *automation,
                          AutomationParts changed, const char *by, Error *err);
/* With a `user`, these see only that one's. */
json_t *automation_select(PgPool *database, const char *id, const char *user, Error *err);
json_t *automations_select(PgPool *database, const char *user, RowPage *page, Error *err);
bool automation_delete(PgPool *database, const char *id, const char *by, Error *err);
json_t *automation_by_trigger(PgPool *database, const char *trigger, Error *err);

typedef struct {
    const char *id;
    const char *cron;
    const char *timezone;
    int64_t due_ms;
} DueAutomation;
typedef ARRAY(DueAutomation) DueAutomations;

bool automations_due(PgPool *database, Arena *arena, DueAutomations *out, Error *err);
/* Does nothing if it has been changed since it was found due. */
bool automation_postpone(PgPool *database, const DueAutomation *due, int64_t next_ms, Error *err);

/* It is pending, or else skipped. The same `id` again does nothing. */
bool firing_insert(PgPool *database, const char *id, const char *automation, const char *cause,
                   Slice body, Error *err);

typedef struct {
    const char *id;
    Slice body;
    const char *task;
    Slice payload;
    Caller owner; /* has no role if they have been disabled */
} Firing;
typedef ARRAY(Firing) Firings;

/* That one, if it is pending; or for NULL, some that are. */
bool firings_pending(PgPool *database, const char *id, Arena *arena, Firings *out, Error *err);
/* It is running in `session`, or with a `fault` it has failed. */
bool firing_begun(PgPool *database, const char *id, const char *session, const char *fault,
                  Error *err);
/* Notes the end of those whose runs have ended. That counts failures, and may pause. */
bool firings_settle(PgPool *database, Error *err);
json_t *firing_select(PgPool *database, const char *id, Error *err);
json_t *firings_select(PgPool *database, const char *automation, RowPage *page, Error *err);
