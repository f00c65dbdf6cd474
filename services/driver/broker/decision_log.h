/*
 * The broker's decisions, on their way to the sessions' logs as proto/messages/driver_reports.h
 * describes.
 *
 * Like decisions are counted together. One of a new kind is reported within a second or so, and
 * repeats once a minute. Each kind is on disk before the caller acts on it, so a crash can lose
 * only the last second of its count.
 */
#pragma once

#include "common/queue/queue.h"

#define EVENT_ALLOWED "network.allowed"
#define EVENT_DENIED "network.denied"
#define EVENT_SECRET_USED "secret.used"
#define EVENT_SECRET_WITHHELD "secret.withheld"

#define ERR_TOO_MANY_HOSTS "too_many_hosts"

typedef struct {
    const char *event;
    const char *host;
    int64_t port;
    const char *secret;  /* This is the secret's name. */
    const char *reason;  /* It says why this was refused, and is empty if it was allowed. */
    const char *message; /* It is set if the reason needs explaining. */
    /* The log fills these in. */
    int64_t count;
    int64_t first_ms;
    int64_t last_ms;
} NetworkDecision;

typedef struct Reporter Reporter;
/* A log covers one run of one sandbox. */
typedef struct DecisionLog DecisionLog;

/* Takes up what an earlier driver left in `folder`. Borrows `queue` and `driver`. */
Reporter *reporter_start(Queue *queue, const char *driver, const char *folder, Error *err);
/* Every log must have been closed. */
void reporter_stop(Reporter *reporter);
/* Takes the body of a SIGNAL_LOGGED. */
void reporter_confirm(Reporter *reporter, Slice body);

DecisionLog *decision_log_open(Reporter *reporter, const char *session);
/* What it still has is reported at once. */
void decision_log_close(DecisionLog *log);
/* Fails if there is no room for a decision to allow something, which must then be refused. */
bool decision_log_note(DecisionLog *log, NetworkDecision decision, Error *err);

/* What it keeps in its file. */
extern const WireType WIRE_STORED_DECISIONS;
