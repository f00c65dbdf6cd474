/* The table `berths`, which has a reservation for each sandbox that is live or waits for room. */
#pragma once

#include "common/pg/rows.h"
#include "services/scheduler/transition/reservation.h"

typedef struct {
    const char *session;
    const char *owner;
    int64_t version;
    const char *driver; /* It is empty while the sandbox waits. */
    Reservation reservation;
} ReservationRow;
typedef ARRAY(ReservationRow) ReservationRows;

/* A round reads those that are due by `now_ms`, those idle on a draining driver, and these. */
typedef struct {
    int64_t now_ms;
    int64_t idle_ms;   /* All that have been idle for so long. */
    int64_t in_use_ms; /* The shortlist passes over those that a person has used so lately. */
    Shortlist shortlist;
} RoundScope;

/* All that one round of placement goes by, from one snapshot of the database. */
typedef struct {
    int64_t number;
    Strings switches; /* These are the names of what is paused or draining. */
    bool templates_exist;
    bool wants_folding;
    ReservationRows rows;
    Holdings holdings; /* They are read only if one of the rows waits. */
} PlacementRound;

bool reservations_load(Db db, const RoundScope *scope, PlacementRound *out);
/* Sums up the changes to the holdings, so that a round has few rows to add. */
bool holdings_fold(Db db);
/*
 * Gives each of `*rows` its driver, unless another placer has ended that round first, and leaves in
 * `*rows` only those that got theirs.
 */
bool reservations_grant(PgPool *database, int64_t round, ReservationRows *rows, Error *err);
