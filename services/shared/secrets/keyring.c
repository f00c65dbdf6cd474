#include "services/shared/secrets/keyring.h"

static const WireField SECRET_FIELDS[] = {
    FIELD("name", Secret, name),
    FIELD("value", Secret, value),
    FIELD("delivery", Secret, delivery),
    FIELD("public", Secret, public),
    FIELD("hosts", Secret, hosts),
    FIELD("paths", Secret, paths),
    FIELD("methods", Secret, methods),
    FIELD("places", Secret, places),
    FIELD("allow_unscrubbed", Secret, allow_unscrubbed),
    FIELD("salt", Secret, salt),
    FIELD("placeholder", Secret, placeholder),
};
const WireType WIRE_SECRET = WIRE_TYPE(Secret, SECRET_FIELDS);

static const WireField KEYRING_FIELDS[] = {
    FIELD("version", Keyring, version),
    ARRAY_FIELD("secrets", Keyring, secrets, WIRE_SECRET),
    FIELD("fault", Keyring, fault),
};
const WireType WIRE_KEYRING = WIRE_TYPE(Keyring, KEYRING_FIELDS);

Keyring *keyring_new(void) {
    return keyring_share(NEW(Keyring));
}

static const char *mark_of(const Secret *secret, Arena *arena) {
    return arena_printf(arena, MARK_HEAD "%s]", secret->name);
}

void keyring_finish(Keyring *keyring) {
    EACH (secret, keyring->secrets) {
        if (!secret->public) {
            keyring->redactor = keyring->redactor ? keyring->redactor : scrubber_new();
            scrubber_add(keyring->redactor, secret->value, mark_of(secret, &keyring->arena));
        }
    }
}

void keyring_ban_marks(Keyring *keyring) {
    EACH (secret, keyring->secrets) {
        if (!secret->public) {
            const char *mark = mark_of(secret, &keyring->arena);
            scrubber_add(keyring->redactor, slice_of(mark), mark);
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

Slice keyring_seal(Slice encoded, const Digest *key, const char *session, Arena *arena) {
    return seal(arena, key, context_of(session, arena), encoded);
}

/* Returns `known`, which may be NULL, if that is what was sealed. */
static Keyring *reopen(Keyring *known, Keys keys, const char *variable, const char *session,
                       Slice sealed, Error *err) {
    OWNED(Keyring) keyring = keyring_new();
    Arena *arena = &keyring->arena;
    bool opened = !sealed.len ||
                  unseal(arena, keys, context_of(session, arena), sealed, &keyring->encoded, err);
    if (opened && known && slice_equal(known->encoded, keyring->encoded)) {
        return keyring_share(known);
    }
    const Keyring *read = opened ? wire_decode(arena, &WIRE_KEYRING, keyring->encoded, err) : NULL;
    if (!read) {
        return fail_null(
            err, ERR_SECRETS_UNREADABLE,
            "a worker cannot open the session's secrets (%s); give it and every scheduler the "
            "same %s",
            err->message, variable);
    }
    if (*read->fault) {
        return fail_null(err, ERR_SECRETS_UNREADABLE, "%s", read->fault);
    }
    keyring->version = read->version;
    keyring->secrets = read->secrets;
    keyring_finish(keyring);
    return STEAL(keyring);
}

Keyring *keyring_open(Keys keys, const char *variable, const char *session, Slice sealed,
                      Error *err) {
    return reopen(NULL, keys, variable, session, sealed, err);
}

static void drop(void *keyring) {
    keyring_release(keyring);
}

Keyring *keyring_open_cached(Lru *cache, Keys keys, const char *variable, const char *session,
                             Slice sealed, Error *err) {
    static const LruRules RULES = {64 * MIB, 5 * MINUTE_MS, drop};
    Keyring *keyring = reopen(lru_peek(cache, session), keys, variable, session, sealed, err);
    if (keyring && keyring->redactor) {
        lru_put(cache, &RULES, session, keyring_share(keyring),
                2 * keyring->encoded.len + scrubber_bytes(keyring->redactor));
    }
    return keyring;
}

void keyring_add_variables(const Keyring *keyring, bool with_values, Arena *arena, Strings *out) {
    EACH (secret, keyring->secrets) {
        bool real = text_equal(secret->delivery, DELIVERY_ENV);
        if (real ? with_values || secret->public : text_equal(secret->delivery, DELIVERY_BROKER)) {
            const char *value = real ? secret->value.data : secret->placeholder;
            strings_add(arena, out, arena_printf(arena, "%s=%s", secret->name, value));
        }
    }
}

bool keyring_exposes(const Keyring *keyring) {
    EACH (secret, keyring->secrets) {
        if (text_equal(secret->delivery, DELIVERY_ENV) && !secret->public) {
            return true;
        }
    }
    return false;
}

/* Moves `*text` to the next mark of one of its secrets, and returns that secret; or else NULL. */
static const Secret *next_mark(const Keyring *keyring, Slice *text) {
    for (size_t at; (at = slice_find(*text, S(MARK_HEAD))) != NOT_FOUND;) {
        *text = slice_skip(*text, at);
        if (slice_starts_with(*text, S(MCP_MARK))) {
            static const Secret MCP = {"MCP"};
            return &MCP;
        }
        EACH (secret, keyring->secrets) {
            Slice rest = slice_skip(*text, S(MARK_HEAD).len);
            if (slice_take_prefix(&rest, slice_of(secret->name)) &&
                slice_starts_with(rest, S("]"))) {
                return secret;
            }
        }
        *text = slice_skip(*text, 1);
    }
    return NULL;
}

const char *keyring_added_mark(const Keyring *keyring, Slice text, Slice original) {
    SCOPED(Arena) arena = {0};
    Strings seen = {0};
    for (const Secret *secret; (secret = next_mark(keyring, &text)); text = slice_skip(text, 1)) {
        if (strings_have(seen, secret->name)) {
            continue;
        }
        if (!slice_contains(original, slice_of(mark_of(secret, &arena)))) {
            return secret->name;
        }
        strings_add(&arena, &seen, secret->name);
    }
    return NULL;
}

const char *keyring_name_marks(const Keyring *keyring, const char *text, Arena *arena) {
    SCOPED(Buf) named = {0};
    Slice rest = slice_of(text);
    Slice mark = rest;
    for (const Secret *secret; (secret = next_mark(keyring, &mark)); rest = mark) {
        buf_add(&named, slice_head(rest, rest.len - mark.len));
        buf_printf(&named, "$%s", secret->name);
        slice_split(&mark, ']');
    }
    buf_add(&named, rest);
    return arena_text(arena, buf_slice(&named));
}

#define TYPED_CONTEXT "typed text"

Slice keyring_seal_typed(const Keyring *keyring, Slice text, Arena *arena) {
    const char *found = scrub_find(keyring->redactor, text);
    EACH (secret, keyring->secrets) {
        if (found && text_equal(found, mark_of(secret, arena))) {
            Digest key = sha256(secret->salt);
            return seal(arena, &key, TYPED_CONTEXT, text);
        }
    }
    return S("");
}

bool keyring_open_typed(const Keyring *keyring, Slice sealed, Arena *arena, const char **text,
                        Error *err) {
    Keys keys = {0};
    Slice plain = slice_of(*text);
    EACH (secret, keyring->secrets) {
        *ARRAY_PUSH(arena, &keys) = sha256(secret->salt);
    }
    if (sealed.len && !unseal(arena, keys, TYPED_CONTEXT, sealed, &plain, err)) {
        return fail(err, ERR_SECRETS_UNREADABLE,
                    "the command holds a secret that has been deleted");
    }
    *text = plain.data;
    return true;
}
