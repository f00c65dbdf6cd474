/* Takes a session's secrets from the vault to the workers of its jobs. */
#pragma once

#include "services/scheduler/store/sessions.h"

typedef struct {
    Keys vault; /* which the schedulers' own jobs are sealed under too */
    Keys drivers;
    Keys github;
} Courier;

bool courier_open(Courier *courier, Settings *settings, Error *err);

/* Sets `row.keyring` in records that have just been loaded. */
bool courier_fetch(const Courier *courier, PgPool *database, SessionRecords records, Arena *arena,
                   Error *err);
/* What goes in `sealed` of one of a transition's jobs. */
Slice courier_seal(const Courier *courier, const Transition *t, const Envelope *job);
