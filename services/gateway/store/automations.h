/* Automations, and the record of their firings. */
#pragma once

#include "services/gateway/store/callers.h"

#define AUTOMATIONS_OF_A_USER_MAX 200
#define FIRINGS_KEPT 1000

typedef struct {
    const char *name;
    const char *task;
    Slice payload;
    const char *cron; /* It is empty if there is no schedule. */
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
json_t *automation_insert(Db db, const Creation *creation, Role role, const Automation *automation,
                          const char *trigger);
json_t *automation_update(Db db, const char *id, const Automation *automation,
                          AutomationParts changed, const char *by);
/* With a `user`, these see only that one's. */
json_t *automation_select(Db db, const char *id, const char *user);
json_t *automations_select(Db db, const char *user, ListPage *page);
bool automation_delete(Db db, const char *id, const char *by);
json_t *automation_by_trigger(Db db, const char *trigger);

typedef struct {
    const char *id;
    const char *cron;
    const char *timezone;
    int64_t due_ms;
} DueAutomation;
typedef ARRAY(DueAutomation) DueAutomations;

bool automations_due(Db db, DueAutomations *out);
/* Does nothing if it has been changed since it was found due. */
bool automation_postpone(Db db, const DueAutomation *due, int64_t next_ms);

/* The firing is pending, or else skipped. The same `id` again does nothing. */
bool firing_insert(Db db, const char *id, const char *automation, const char *cause, Slice body);

typedef struct {
    const char *id;
    Slice body;
    const char *task;
    Slice payload;
    Caller owner; /* The owner has no role if they have been disabled. */
} Firing;
typedef ARRAY(Firing) Firings;

/* Lists that firing if it is pending or, for NULL, some that are. */
bool firings_pending(Db db, const char *id, Firings *out);
/* Notes that it is running in `session` or, with a `fault`, that it has failed. */
bool firing_begun(Db db, const char *id, const char *session, const char *fault);
/* Notes the end of those whose runs have ended. That counts failures, and may pause. */
bool firings_settle(Db db);
json_t *firing_select(Db db, const char *id);
json_t *firings_select(Db db, const char *automation, ListPage *page);

/* Time zones are Postgres's, so that every gateway agrees. A name may be in any letter case. */
const char *timezone_resolve(Db db, const char *name);
/* Finds when a cron schedule is next due after `after_ms`. */
bool schedule_next(Db db, const char *cron, const char *timezone, int64_t after_ms,
                   int64_t *out_ms);
