/* Takes a session's secrets from the vault to the workers of its jobs. */
#pragma once

#include "services/scheduler/store/sessions.h"

typedef struct {
    Keys vault; /* The schedulers' own jobs are sealed under these too. */
    Keys drivers;
    Keys github;
} KeyringKeys;

bool keyring_keys_parse(KeyringKeys *keys, Settings *settings, Error *err);

/* Sets `row.keyring` in records that have just been loaded. */
bool keyrings_fetch(const KeyringKeys *keys, PgPool *database, SessionRecords records, Arena *arena,
                    Error *err);
/* What goes in `sealed` of one of a transition's jobs. */
Slice keyring_seal_for_job(const KeyringKeys *all, const Transition *t, const Envelope *job);
