#include "services/scheduler/engine/keyrings.h"

#include "proto/messages/forge_jobs.h"
#include "proto/messages/scheduler_jobs.h"
#include "services/shared/secrets/vault.h"
#include "services/shared/service.h"

bool keyring_keys_parse(KeyringKeys *keys, Settings *settings, Error *err) {
    Arena *arena = &settings->arena;
    if (!keys_parse("ENCRYPTION_KEY", settings->encryption_key, arena, &keys->vault, err) ||
        !keys_parse("OUTBOARD_DRIVER_KEY", settings->driver_key, arena, &keys->drivers, err) ||
        !keys_parse("OUTBOARD_GITHUB_KEY", settings->github_key, arena, &keys->github, err)) {
        return false;
    }
    if (!keys->vault.count) {
        return fail(err, ERR_MISCONFIGURED,
                    "ENCRYPTION_KEY is not set; make one with `openssl rand -hex 32`");
    }
    return true;
}

bool keyrings_fetch(const KeyringKeys *keys, PgPool *database, SessionRecords records, Arena *arena,
                    Error *err) {
    EACH (record, records) {
        SessionRow *row = &(*record)->row;
        /* A damaged one is the transition's to report. */
        const SessionState *state =
            row->has_keyring ? session_decode(arena, row->state, err) : NULL;
        Keyring keyring = {0};
        if (state && !vault_keyring(database, keys->vault, row->id, state, arena, &keyring, err)) {
            return false;
        }
        row->keyring = state ? wire_encode_in(arena, &WIRE_KEYRING, &keyring) : S("");
    }
    return true;
}

static const Keys *keys_for(const KeyringKeys *keys, const JobType *type) {
    if (text_equal(type->stream, SANDBOX_STREAM)) {
        return &keys->drivers;
    }
    if (type == &JOB_GIT_PUSH || type == &JOB_GIT_PROPOSE || type == &JOB_FORGE_FAILURES ||
        type == &JOB_PULL_REQUEST) {
        return &keys->github;
    }
    bool stays = text_equal(type->stream, MODEL_STREAM) || text_equal(type->stream, HTTP_STREAM);
    return stays ? &keys->vault : NULL;
}

Slice keyring_seal_for_job(const KeyringKeys *all, const Transition *t, const Envelope *job) {
    const Keys *keys = keys_for(all, catalog_job(t->catalog, job->kind));
    bool empty = t->keyring->secrets.count == 0 && !*t->keyring->fault;
    if (!keys || !t->record.row.has_keyring || (empty && keys->count == 0)) {
        return S("");
    }
    /* Without a key, the worker must fail to open it, rather than go on without. */
    Digest key = keys->count ? keys->items[0] : random_digest();
    return keyring_seal(t->record.row.keyring, &key, job->session, t->arena);
}
