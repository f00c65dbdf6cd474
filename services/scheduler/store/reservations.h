/* The table `berths`, which has a reservation for each sandbox that is live or waits for room. */
#pragma once

#include "common/pg/pool.h"
#include "services/scheduler/transition/reservation.h"

typedef struct {
    const char *session;
    const char *owner;
    int64_t version;
    const char *driver; /* It is empty while the sandbox waits. */
    Reservation reservation;
} ReservationRow;
typedef ARRAY(ReservationRow) ReservationRows;

/* All that one round of placement goes by, from one snapshot of the database. */
typedef struct {
    int64_t number;
    Slice switches; /* These are the names of what is paused or draining, separated by spaces. */
    bool templates_exist;
    ReservationRows rows;
} PlacementRound;

bool reservations_load(PgPool *database, Arena *arena, PlacementRound *out, Error *err);
/*
 * Gives each of `*rows` its driver, unless another placer has ended that round first, and leaves in
 * `*rows` only those that got theirs.
 */
bool reservations_grant(PgPool *database, int64_t round, ReservationRows *rows, Error *err);
