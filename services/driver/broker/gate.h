/*
 * What the broker knows of one running sandbox. A driver that restarts reads it back from
 * gates/ID, where the secrets are as sealed as they came. Until a job has told it the policy, a
 * gate lets nothing through.
 */
#pragma once

#include "common/io/fiber.h"
#include "services/driver/broker/broker.h"
#include "services/shared/secrets/keyring.h"

/* A keyring, for replies. It stays as it is for as long as one is being read. */
typedef struct {
    Keyring *keyring;
    Scrubber *scrubber; /* from the brokered values back to their placeholders */
    size_t users;
} Cipher;
void cipher_release(Cipher *cipher);
DEFINE_OWNED(Cipher, cipher_release)

typedef struct {
    const char *session; /* empty until the policy is known */
    NetworkPolicy policy;
    Slice sealed;
    Strings reached; /* as in ExecResult, and so is the next */
    Strings refused;
} GateTerms;
extern const WireType WIRE_GATE_TERMS;

typedef struct {
    Broker *broker;
    char *path;
    GateTerms terms;
    Arena arena; /* holds the terms */
    Keyring *keyring;
    Cipher *cipher; /* made when it is first needed */
    Logbook *logbook;
    List passages;
    int64_t changes; /* how often the policy or the keyring has changed */
    bool unsaved;
    Lock saving;
} Gate;

/* An open connection, as far as its gate cares. */
typedef struct {
    ListNode node;
    Address address;
    Fiber *fiber;     /* which is cancelled to close it */
    bool intercepted; /* for the sake of a secret */
    bool banned;      /* by a change of policy */
} Passage;

Gate *gate_new(Broker *broker, const char *sandbox_id);
/* With what an earlier driver knew. */
Gate *gate_adopt(Broker *broker, const char *sandbox_id);
/* Removes its file, as the sandbox has stopped. */
void gate_forget(Broker *broker, const char *sandbox_id);
/* No connection may be open. */
void gate_free(Gate *gate);

/*
 * Takes whichever is newer than what it has, and closes what is no longer allowed. `keyring` was
 * opened from the job; if that failed it is NULL, and the secrets held are dropped, as they may
 * have been revoked. `policy` may be NULL.
 */
void gate_update(Gate *gate, const Envelope *job, Keyring *keyring, const NetworkPolicy *policy);

/* The session's, or else the operator's default. Valid until the next wait. */
NetworkPolicy gate_policy(const Gate *gate);
/* By that policy, which under `restricted` takes in the hosts that secrets are bound to. */
bool gate_allows(const Gate *gate, Address address);

/* These remember a host for the result of a command, if there is room. */
void gate_add_reached(Gate *gate, Address address);
void gate_add_refused(Gate *gate, Address address);
Strings gate_reached(const Gate *gate, Arena *arena);
/* The gate then forgets them. */
Strings gate_take_refused(Gate *gate, Arena *arena);

Cipher *gate_cipher(Gate *gate);
/* As logbook_note. The gate must know its session. */
bool gate_note(Gate *gate, Decision decision, Error *err);
