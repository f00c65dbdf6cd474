/*
 * The runs that are being reported in threads and direct messages. Triggers in Postgres make a
 * report due, in the commit that begins or ends its run, or that opens or closes a question.
 */
#pragma once

#include "proto/messages/thread.h"
#include "services/gateway/store/rows.h"

typedef struct {
    const char *run; /* After a claim, it is NULL if none is due. */
    /* This is an account's id if nobody else reads the report, and else names the thread. */
    const char *destination;
    const char *session;
    const char *user;
    ThreadRef thread; /* Its key is empty for a report in direct messages of its own. */

    /* A claim sets the rest. */
    Slice state;
    int64_t news;
    int64_t claim;
    int64_t failures;
    bool overdue;  /* It has been due for a day. */
    bool unwanted; /* Its account has been disconnected, or takes no direct messages any more. */
} Report;

/* Call this before the run is started. A run has one report for each destination. */
bool report_insert(Db db, const Report *report);
/* Says whether the thread has an unfinished one for `session`, which may be NULL. */
bool report_is_open(Db db, const char *session, ThreadRef thread, bool *out);
bool report_claim(Db db, Report *out);

/* The rest fail as ERR_CONFLICT if another gateway has taken the claim over. */

/* Saves the state, and renews the claim. */
bool report_save(Db db, const Report *report, Slice state);
/* Has it looked at again when there is news, or else after `wait_ms` unless that is 0. */
bool report_release(Db db, const Report *report, Slice state, int64_t wait_ms);
/* Counts a failure, and keeps it from being looked at for that long. */
bool report_postpone(Db db, const Report *report, Slice state, int64_t wait_ms);
bool report_finish(Db db, const Report *report);
