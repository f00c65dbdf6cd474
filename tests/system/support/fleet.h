/* Simulated drivers, with live sandboxes that exist only as reservations. */
#pragma once

#include "services/scheduler/transition/reservation.h"
#include "tests/system/support/api.h"

#define FLEET_PER_DRIVER 250

/* A statement that inserts into `berths`. The first three are SQL, and `rest` may be a FROM. */
const char *berths_insert(const char *session, const char *owner, const char *driver,
                          const Reservation *reservation, const char *rest);

/*
 * Replaces the fleet with one of so many sandboxes, on drivers that are in the roster and are full.
 * Half are busy, and the others have been idle for a second. One user owns a third of them.
 */
void fleet_set(int sandboxes);
