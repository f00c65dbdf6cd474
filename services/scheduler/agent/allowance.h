/* InventoryItem a turn to its budget. */
#pragma once

#include "services/scheduler/engine/workflow.h"

/* The limits of the turn under way. */
Budget allowance_of(const SessionState *session);
/* Counts one more model call; or fails the run, and returns false, if the budget is spent. */
bool allowance_take_step(Flow *flow);
/* The model that the turn under way uses. */
const char *turn_model(const SessionState *session);
/* A request to the model of the turn under way, at its effort and within its budget. */
ModelRequest turn_request(const SessionState *session, const char *purpose);

#define RUT_PERIOD_MAX 4

/* Notices an agent that goes round in a circle. A zeroed one has seen nothing. */
typedef struct {
    int64_t hash;   /* of one reply's calls and their results */
    int64_t streak; /* the replies in a row that were like the one this many before them */
} RutMark;
typedef ARRAY(RutMark) Rut;
extern const WireType WIRE_RUT_MARK;

/* Returns how many times running the latest reply, or the latest few, have now come. */
int64_t rut_add(Rut *rut, Arena *arena, int64_t hash);
