/*
 * The secrets that one session may use. A scheduler sends them along with each of its jobs, as
 * `Envelope.sealed`, under the key of the kind of worker that the job is for.
 */
#pragma once

#include "common/crypto/scrub.h"
#include "common/wire/wire.h"
#include "proto/keys.h"

#define DELIVERY_BROKER "broker" /* commands see a placeholder, which the broker swaps */
#define DELIVERY_ENV "env"       /* commands see the value */

#define PLACE_HEADER "header"
#define PLACE_QUERY "query"
#define PLACE_BODY "body"

/* A placeholder is this and 40 lower-case hex digits. */
#define PLACEHOLDER_PREFIX "outboard_secret_"
#define PLACEHOLDER_BYTES (sizeof PLACEHOLDER_PREFIX - 1 + 40)

#define ERR_SECRETS_UNREADABLE "secrets_unreadable"

typedef struct {
    const char *name;
    Slice value;
    const char *delivery;
    bool public; /* a mere setting, which is not redacted */
    /* Where the broker may put the value. No paths, or no methods, means any. */
    Strings hosts; /* in lower case: NAME or *.NAME, with :PORT unless that is 443 */
    Strings paths; /* prefixes, which match whole segments */
    Strings methods;
    Strings places;
    bool allow_unscrubbed; /* it may be used where replies cannot be scrubbed */
    Slice salt;            /* random, and kept when the value changes */
    const char *placeholder;
} Secret;
extern const WireType WIRE_SECRET;

typedef struct {
    int64_t version; /* of all secrets together, which every change raises */
    ARRAY(Secret) secrets;
    Scrubber *redactor; /* NULL if there is nothing to redact */
    Arena arena;
    size_t users;
} Keyring;

/* An empty one, with one user. */
Keyring *keyring_new(void);
/* Makes the redactor, once the secrets are in. */
void keyring_finish(Keyring *keyring);
Keyring *keyring_share(Keyring *keyring);
void keyring_release(Keyring *keyring);
DEFINE_OWNED(Keyring, keyring_release)

Slice keyring_seal(const Keyring *keyring, const Digest *key, const char *session, Arena *arena);
/* Nothing sealed is an empty keyring. `variable` is what set the keys, for the message. */
Keyring *keyring_open(Keys keys, const char *variable, const char *session, Slice sealed,
                      Error *err);

/* NULL if there is none of that name. */
const Secret *keyring_find(const Keyring *keyring, const char *name);
