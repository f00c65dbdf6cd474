#include "proto/keyring.h"

static const WireField SECRET_FIELDS[] = {
    FIELD(Secret, name),    FIELD(Secret, value),       FIELD(Secret, delivery),
    FIELD(Secret, public),  FIELD(Secret, hosts),       FIELD(Secret, paths),
    FIELD(Secret, methods), FIELD(Secret, places),      FIELD(Secret, allow_unscrubbed),
    FIELD(Secret, salt),    FIELD(Secret, placeholder),
};
const WireType WIRE_SECRET = WIRE_TYPE(Secret, SECRET_FIELDS);

static const WireField KEYRING_FIELDS[] = {
    FIELD(Keyring, version),
    ARRAY_FIELD(Keyring, secrets, WIRE_SECRET),
};
static const WireType WIRE_KEYRING = WIRE_TYPE(Keyring, KEYRING_FIELDS);

Keyring *keyring_new(void) {
    return keyring_share(NEW(Keyring));
}

void keyring_finish(Keyring *keyring) {
    EACH (secret, keyring->secrets) {
        if (!secret->public) {
            keyring->redactor = keyring->redactor ? keyring->redactor : scrubber_new();
            scrubber_add(keyring->redactor, secret->value,
                         arena_printf(&keyring->arena, "[redacted:%s]", secret->name));
        }
    }
}

Keyring *keyring_share(Keyring *keyring) {
    keyring->users++;
    return keyring;
}

void keyring_release(Keyring *keyring) {
    if (keyring && --keyring->users == 0) {
        scrubber_free(keyring->redactor);
        arena_free(&keyring->arena);
        free(keyring);
    }
}

static const char *context_of(const char *session, Arena *arena) {
    return arena_printf(arena, "keyring of %s", session);
}

Slice keyring_seal(const Keyring *keyring, const Digest *key, const char *session, Arena *arena) {
    return seal(arena, key, context_of(session, arena),
                wire_encode_in(arena, &WIRE_KEYRING, keyring));
}

Keyring *keyring_open(Keys keys, const char *variable, const char *session, Slice sealed,
                      Error *err) {
    OWNED(Keyring) keyring = keyring_new();
    Arena *arena = &keyring->arena;
    Slice plain = {0};
    const Keyring *read =
        !sealed.len || unseal(arena, keys, context_of(session, arena), sealed, &plain, err)
            ? wire_decode(arena, &WIRE_KEYRING, plain, err)
            : NULL;
    if (!read) {
        fail(err, ERR_SECRETS_UNREADABLE,
             "a worker cannot open the session's secrets (%s); give it and every scheduler the "
             "same %s",
             err->message, variable);
        return NULL;
    }
    keyring->version = read->version;
    keyring->secrets = read->secrets;
    keyring_finish(keyring);
    return STEAL(keyring);
}

const Secret *keyring_find(const Keyring *keyring, const char *name) {
    EACH (secret, keyring->secrets) {
        if (text_equal(secret->name, name)) {
            return secret;
        }
    }
    return NULL;
}
