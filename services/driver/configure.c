#include "services/driver/configure.h"

#include "services/driver/redact.h"

/* What an earlier driver left half done is made up for by the first job that has the policy. */
static bool confine(Sandbox *sandbox, bool has_policy, Error *err) {
    Gate *gate = sandbox->gate;
    OWNED(Lock) held = lock_take(&sandbox->confining, NO_DEADLINE, err);
    int64_t changes = gate->changes;
    if (!held || text_empty(gate->terms.session) ||
        (sandbox->confined_at == changes && (sandbox->confined || !has_policy))) {
        return held != NULL;
    }
    if (!sandbox->fleet->provider->confine(sandbox->machine, gate, err)) {
        redact_error(gate->keyring->redactor, err);
        return false;
    }
    sandbox->confined = true;
    sandbox->confined_at = changes;
    return true;
}

bool configure_sandbox(Sandbox *sandbox, const Envelope *job, Keyring *keyring,
                       const NetworkPolicy *policy, Error *err) {
    gate_update(sandbox->gate, job, keyring, policy);
    return !sandbox->fleet->provider->confine || confine(sandbox, policy != NULL, err);
}

bool configure_by_id(Job *job, const char *id, const NetworkPolicy *policy, Error *err) {
    Driver *driver = job->service;
    const Sandbox *listed = map_get(&driver->fleet.by_id, id);
    OWNED(Sandbox) sandbox =
        listed ? fleet_use(&driver->fleet, &(SandboxTarget){id, listed->incarnation}) : NULL;
    /* If it cannot be opened, the policy still counts, and the next command says what is wrong. */
    OWNED(Keyring) keyring =
        keyring_open(driver->keys, "OUTBOARD_DRIVER_KEY", job->envelope.session,
                     job->envelope.sealed, IGNORE_ERROR);
    return !sandbox || configure_sandbox(sandbox, &job->envelope, keyring, policy, err);
}
