/*
 * The secrets that one session may use. A scheduler sends them along with each of its jobs, as
 * `Envelope.sealed`, under the key of the kind of worker that the job is for.
 */
#pragma once

#include "common/base/lru.h"
#include "common/crypto/scrub.h"
#include "common/wire/wire.h"
#include "services/shared/secrets/keys.h"

#define DELIVERY_BROKER "broker" /* Commands see a placeholder, which the broker swaps. */
#define DELIVERY_ENV "env"       /* Commands see the value. */
#define DELIVERY_NONE "none"     /* It is shadowed, retired or withheld, and only redacted. */

#define PLACE_HEADER "header"
#define PLACE_QUERY "query"
#define PLACE_BODY "body"

/* A placeholder is this and lower-case hex digits. */
#define PLACEHOLDER_PREFIX "outboard_secret_"
#define PLACEHOLDER_DIGITS 40
#define PLACEHOLDER_BYTES (sizeof PLACEHOLDER_PREFIX - 1 + PLACEHOLDER_DIGITS)

#define MARK_HEAD "[redacted:"
#define MCP_MARK MARK_HEAD "MCP]" /* It hides an MCP server's credentials. */

#define ERR_SECRETS_UNREADABLE "secrets_unreadable"

typedef struct {
    const char *name;
    Slice value;
    const char *delivery;
    bool public; /* It is a mere setting, which is not redacted. */
    /* Where the broker may put the value. No paths, or no methods, means any. */
    Strings hosts; /* Each is NAME or *.NAME in lower case, with :PORT unless that is 443. */
    Strings paths; /* These are prefixes, which match whole segments. */
    Strings methods;
    Strings places;
    bool allow_unscrubbed; /* It may be used where replies cannot be scrubbed. */
    Slice salt;            /* It is random, and kept when the value changes. */
    const char *placeholder;
} Secret;
extern const WireType WIRE_SECRET;

typedef struct {
    int64_t version; /* Every change of any secret raises it. */
    ARRAY(Secret) secrets;
    const char *fault;  /* It says why some secrets are missing. No job may go on without them. */
    Scrubber *redactor; /* It is NULL if there is nothing to redact. */
    Slice encoded;      /* An opened one was read from this. */
    Arena arena;
    size_t users;
} Keyring;
extern const WireType WIRE_KEYRING;

/* An empty one, with one user. */
Keyring *keyring_new(void);
/* Makes the redactor, once the secrets are in. */
void keyring_finish(Keyring *keyring);
/* Has the redactor find the marks too, for checking what may hold neither a value nor a mark. */
void keyring_ban_marks(Keyring *keyring);
Keyring *keyring_share(Keyring *keyring);
void keyring_release(Keyring *keyring);
DEFINE_OWNED(Keyring, keyring_release)

Slice keyring_seal(Slice encoded, const Digest *key, const char *session, Arena *arena);
/* Nothing sealed is an empty keyring. `variable` is what set the keys, for the message. */
Keyring *keyring_open(Keys keys, const char *variable, const char *session, Slice sealed,
                      Error *err);
/*
 * Does the same, but spares making the redactor anew for each job of a session. The result is
 * shared, so it must not be changed.
 */
Keyring *keyring_open_cached(Lru *cache, Keys keys, const char *variable, const char *session,
                             Slice sealed, Error *err);

/* Adds a NAME=value for each that commands see. Real values are left out unless `with_values`. */
void keyring_add_variables(const Keyring *keyring, bool with_values, Arena *arena, Strings *out);
/* Whether commands get a real value that is not public. */
bool keyring_exposes(const Keyring *keyring);
/* The name of a secret whose redaction mark is in `text` but not in `original`, or NULL. */
const char *keyring_added_mark(const Keyring *keyring, Slice text, Slice original);
/* For words that are to be published: each mark becomes the $NAME of its secret. */
const char *keyring_name_marks(const Keyring *keyring, const char *text, Arena *arena);

/*
 * A person may type a secret into a command. It is then stored redacted, and beside that sealed
 * under a key that comes with that secret. This is empty if the text holds none.
 */
Slice keyring_seal_typed(const Keyring *keyring, Slice text, Arena *arena);
/* Replaces `*text`, unless `sealed` is empty. */
bool keyring_open_typed(const Keyring *keyring, Slice sealed, Arena *arena, const char **text,
                        Error *err);
