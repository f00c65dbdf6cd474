#include "services/gateway/app/redaction.h"

#include "proto/session/git_names.h"
#include "services/gateway/store/secrets.h"
#include "services/shared/secrets/vault.h"

#include <ctype.h>

/* A branch's name has only the start of a long value. */
#define SLUG_MATCH_BYTES 10

SecretScope secret_scope(const char *session, Strings repos, Arena *arena) {
    SessionState *planned = arena_alloc(arena, sizeof *planned);
    EACH (repo, repos) {
        checkouts_add(&planned->checkouts, *repo, "", arena);
    }
    return (SecretScope){session, planned};
}

static Keyring *load_keyring(Context *ctx, SecretScope scope, bool with_retired) {
    OWNED(Keyring) keyring = keyring_new();
    Arena *arena = &keyring->arena;
    Keys keys = ctx->gateway->keys;
    Error *err = ctx->err;
    const char *session = scope.session ? scope.session : "";
    const SessionState *state = *session ? NULL : scope.planned;
    if (*session && !session_select_for_redaction(ctx->db, session, &state)) {
        return NULL;
    }
    if (!state) {
        return STEAL(keyring);
    }
    if (!vault_keyring(ctx->db.pool, keys, session, state, arena, keyring, err) ||
        (with_retired &&
         !vault_add_retired(ctx->db.pool, keys, session, state, arena, keyring, err))) {
        return NULL;
    }
    keyring_finish(keyring);
    return STEAL(keyring);
}

Keyring *redaction_keyring(Context *ctx, SecretScope scope) {
    return load_keyring(ctx, scope, false);
}

Keyring *history_keyring(Context *ctx, const char *session) {
    return load_keyring(ctx, (SecretScope){session}, true);
}

static void add_letters_and_digits(Buf *out, Slice text) {
    for (size_t i = 0; i < text.len; i++) {
        if (isalnum((unsigned char)text.data[i])) {
            buf_add_byte(out, (char)tolower((unsigned char)text.data[i]));
        }
    }
}

/* A name keeps only a value's letters and digits, so the redactor would not find the value. */
static void redact_branch(Keyring *keyring, const char *branch) {
    SCOPED(Buf) name = {0};
    add_letters_and_digits(&name, slice_of(branch));
    EACH (secret, keyring->secrets) {
        SCOPED(Buf) value = {0};
        add_letters_and_digits(&value, secret->value);
        Slice start = slice_head(buf_slice(&value), SLUG_MATCH_BYTES);
        if (!secret->public && start.len >= SCRUB_MIN_BYTES &&
            slice_contains(buf_slice(&name), start)) {
            scrubber_add(
                keyring->redactor, slice_of(branch),
                arena_printf(&keyring->arena, AGENT_BRANCH_PREFIX MARK_HEAD "%s]", secret->name));
            return;
        }
    }
}

Keyring *public_keyring(Context *ctx, const StoredSession *session) {
    Keyring *keyring = history_keyring(ctx, session->id);
    if (keyring) {
        redact_branch(keyring, session->state->branch);
        PullStack stack = stack_of(session->state->layers, session_root(session->state));
        for (size_t i = 1; i < stack.count; i++) {
            redact_branch(keyring, stack.items[i]->remote.branch);
        }
    }
    return keyring;
}

bool redact_text(Context *ctx, SecretScope scope, Slice *text, Slice *typed) {
    if (!text->len) {
        return true;
    }
    OWNED(Keyring) keyring = redaction_keyring(ctx, scope);
    if (!keyring) {
        return false;
    }
    if (typed) {
        *typed = keyring_seal_typed(keyring, *text, ctx->arena);
    }
    *text = scrub(keyring->redactor, ctx->arena, *text);
    return true;
}

bool redact_string(Context *ctx, SecretScope scope, const char **text, Slice *typed) {
    Slice slice = slice_of(*text);
    bool redacted = redact_text(ctx, scope, &slice, typed);
    *text = slice.len ? slice.data : *text;
    return redacted;
}

/* A command that was inherited is redacted already, and keeps its `typed`. */
static void redact_command(const Keyring *keyring, const char *preamble, const char **command,
                           Slice *typed, Arena *arena) {
    if (!typed->len && scrub_find(keyring->redactor, slice_of(*command))) {
        Slice line = slice_of(arena_printf(arena, "%s%s", preamble, *command));
        *typed = keyring_seal_typed(keyring, line, arena);
        *command = scrub(keyring->redactor, arena, slice_of(*command)).data;
    }
}

bool redact_new_session(Context *ctx, SessionState *state) {
    Check *check = &state->check;
    OutsideAgent *agent = &state->outside;
    if (text_empty(state->title) && text_empty(check->command) && text_empty(agent->command)) {
        return true;
    }
    OWNED(Keyring) keyring = redaction_keyring(ctx, (SecretScope){.planned = state});
    if (!keyring) {
        return false;
    }
    state->title = scrub(keyring->redactor, ctx->arena, slice_of(state->title)).data;
    redact_command(keyring, "", &check->command, &check->typed, ctx->arena);
    redact_command(keyring, OUTSIDE_PREAMBLE, &agent->command, &agent->typed, ctx->arena);
    return true;
}

json_t *redact_json(Context *ctx, const Keyring *keyring, json_t *value) {
    OWNED(json_t) stolen = value;
    if (!keyring || !keyring->redactor) {
        return keyring ? STEAL(stolen) : NULL;
    }
    Slice clean = scrub_json(keyring->redactor, ctx->arena, json_dump_in(ctx->arena, value));
    return json_parse(clean, ctx->err);
}

static const char *scopes_key(const StoredSession *session, Strings in_use, Arena *arena) {
    SCOPED(Buf) key = {0};
    Strings scopes = scopes_of_session(session->id, session->state, arena);
    EACH (scope, scopes) {
        if (strings_have(in_use, *scope)) {
            buf_printf(&key, "%s\n", *scope);
        }
    }
    return arena_text(arena, buf_slice(&key));
}

bool redact_sessions(Context *ctx, StoredSessions sessions, json_t *items) {
    Strings all = {0};
    EACH (session, sessions) {
        strings_extend(ctx->arena, &all,
                       scopes_of_session(session->id, session->state, ctx->arena));
    }
    Strings in_use = {0};
    if (!secret_scopes_in_use(ctx->db, all, &in_use)) {
        return false;
    }
    Strings keys = {0};
    EACH (session, sessions) {
        strings_add(ctx->arena, &keys, scopes_key(session, in_use, ctx->arena));
    }
    /* Sessions that have the same secrets share a keyring, and their keys are then cleared. */
    for (size_t first = 0; first < keys.count; first++) {
        const char *key = keys.items[first];
        /* A damaged session is listed without the state that a keyring needs. */
        if (!*key || sessions.items[first].damaged) {
            continue;
        }
        OWNED(Keyring) keyring = history_keyring(ctx, sessions.items[first].id);
        if (!keyring) {
            return false;
        }
        for (size_t i = first; i < keys.count; i++) {
            if (!text_equal(keys.items[i], key)) {
                continue;
            }
            keys.items[i] = "";
            json_t *clean = redact_json(ctx, keyring, json_incref(json_array_get(items, i)));
            if (json_array_set_new(items, i, clean) != 0) {
                return false;
            }
        }
    }
    return true;
}
