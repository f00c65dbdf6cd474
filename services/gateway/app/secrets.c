#include "services/gateway/app/secrets.h"

#include "common/base/dotenv.h"
#include "services/gateway/app/sessions.h"
#include "services/gateway/auth/access.h"
#include "services/shared/repo.h"
#include "services/shared/secrets/credentials.h"

#include <ctype.h>

#define SCOPE_MAX_BYTES (128 * KIB)

static const Secret SETTING = {.delivery = DELIVERY_ENV, .public = true};

bool secrets_check_keys(Context *ctx) {
    if (!ctx->gateway->keys.count) {
        return fail_for(ctx, CAUSE_SETUP, "not_configured",
                        "secrets need ENCRYPTION_KEY on the gateway, as on the schedulers");
    }
    return true;
}

/* A session's secrets are for those who may prompt it, and the rest for admins. */
bool secret_scope_admit(Context *ctx, Slice typed, const char **out) {
    Gateway *gateway = ctx->gateway;
    *out = typed.len ? arena_text(ctx->arena, typed) : SCOPE_GLOBAL;
    if (slice_take_prefix(&typed, S(SCOPE_SESSION)) && slice_is_word(typed, "_")) {
        const char *id = arena_text(ctx->arena, typed);
        return access_session(ctx, id, MAY_PROMPT) && session_load(ctx, id, &(StoredSession){0});
    }
    if (!access_check(ctx, ADMINS)) {
        return false;
    }
    if (slice_take_prefix(&typed, S(SCOPE_REPO))) {
        const char *repo = repo_resolve(typed, gateway->settings, ctx->arena, ctx->err);
        *out = repo ? scope_of_repo(repo, ctx->arena) : NULL;
        if (!repo) {
            return blame(ctx, "scope");
        }
        return true;
    }
    if (!text_equal(*out, SCOPE_GLOBAL)) {
        return refuse(ctx, "scope", "must be global, repo:OWNER/NAME or session:ID");
    }
    return true;
}

bool secret_write_open(Context *ctx, Slice scope, SecretWrite *out) {
    const Gateway *gateway = ctx->gateway;
    VaultChange *change = &out->change;
    *change = (VaultChange){gateway->queue, gateway->keys, NULL, ctx->caller.user};
    return secret_scope_admit(ctx, scope, &change->scope) &&
           vault_select(ctx->db.pool, change->keys, STRINGS(change->scope), ctx->arena,
                        &out->before, ctx->err);
}

const StoredSecret *secret_write_find(const SecretWrite *write, const char *name) {
    EACH (stored, write->before.secrets) {
        if (text_equal(stored->secret.name, name)) {
            return stored;
        }
    }
    return NULL;
}

const Secret *secret_write_old(const SecretWrite *write, const char *name) {
    const StoredSecret *stored = secret_write_find(write, name);
    return stored && !stored->fault ? &stored->secret : NULL;
}

static bool check_room(Context *ctx, const SecretWrite *write, Secrets secrets) {
    size_t count = write->before.secrets.count;
    size_t bytes = 0;
    EACH (stored, write->before.secrets) {
        bytes += stored->secret.value.len;
    }
    EACH (secret, secrets) {
        const StoredSecret *old = secret_write_find(write, secret->name);
        count += !old;
        bytes += secret->value.len - (old ? old->secret.value.len : 0);
    }
    if (count > SCOPE_SECRETS_MAX || bytes > SCOPE_MAX_BYTES) {
        fail(ctx->err, ERR_TOO_LARGE, "would have over %d secrets, or over %ld bytes of them",
             SCOPE_SECRETS_MAX, SCOPE_MAX_BYTES);
        return blame(ctx, "scope");
    }
    return true;
}

static bool stays_hidden(const Secret *old) {
    return old && !old->public && old->value.len >= SCRUB_MIN_BYTES &&
           !looks_like_setting(old->name, old->value);
}

/* A secret that is set again keeps its salt, and so its placeholders. */
bool secret_write_commit(Context *ctx, const SecretWrite *write, Secrets secrets, bool dry_run) {
    if (!check_room(ctx, write, secrets)) {
        return false;
    }
    if (dry_run) {
        return true;
    }
    Secrets retired = {0};
    EACH (secret, secrets) {
        const Secret *old = secret_write_old(write, secret->name);
        Digest salt = random_digest();
        secret->salt = old ? old->salt : arena_copy(ctx->arena, digest_slice(&salt));
        if (stays_hidden(old) && !slice_equal(old->value, secret->value)) {
            *ARRAY_PUSH(ctx->arena, &retired) = *old;
        }
    }
    return secrets_retire(ctx->db, &write->change, retired) &&
           secrets_put(ctx->db, &write->change, secrets);
}

bool secret_write_delete(Context *ctx, const SecretWrite *write, const char *name) {
    const Secret *old = secret_write_old(write, name);
    Secrets retired = {(Secret *)old, stays_hidden(old) ? 1 : 0};
    return secrets_retire(ctx->db, &write->change, retired) &&
           secret_delete(ctx->db, &write->change, name);
}

/* A token is often pasted with a line's end, which no header can carry. */
Secret secret_with_value(Secret rules, const char *name, const char *value, Arena *arena) {
    bool brokered = text_equal(rules.delivery, DELIVERY_BROKER);
    rules.name = name;
    rules.value = arena_copy(arena, brokered ? slice_trim(slice_of(value)) : slice_of(value));
    return rules;
}

bool secret_check_name(const char *name, Error *err) {
    bool reserved = slice_starts_with(slice_of(name), S("OUTBOARD_"));
    EACH (taken, STRINGS("PATH", "HOME", "PWD", "IFS", "BASH_ENV")) {
        reserved |= text_equal(name, *taken);
    }
    if (!variable_name_valid(slice_of(name))) {
        return fail(err, ERR_INVALID,
                    "must be letters, digits and underscores, and no digit first");
    }
    if (reserved) {
        return fail(err, ERR_INVALID, "is a variable that the sandbox sets itself");
    }
    return true;
}

bool secret_check_value(const Secret *secret, Error *err) {
    Slice value = secret->value;
    if (value.len > SECRET_MAX_BYTES) {
        return fail(err, ERR_INVALID, "is over %ld bytes", SECRET_MAX_BYTES);
    }
    if (!text_equal(secret->delivery, DELIVERY_BROKER)) {
        return true;
    }
    for (size_t i = 0; i < value.len; i++) {
        if (iscntrl((unsigned char)value.data[i])) {
            return fail(err, ERR_INVALID,
                        "must be one line to be brokered; else use delivery \"env\"");
        }
    }
    if (value.len < SCRUB_MIN_BYTES) {
        return fail(err, ERR_INVALID,
                    "must be at least %d bytes to be brokered, or replies could not be scrubbed",
                    SCRUB_MIN_BYTES);
    }
    return true;
}

static Secret rules_for(const SecretImport *import, const char *name, Slice value,
                        const Secret *old) {
    Secret as_secret = import->rules;
    as_secret.public = false;
    bool brokered = old && text_equal(old->delivery, DELIVERY_BROKER);
    if (strings_have(import->secrets, name)) {
        return brokered && !import->replace_rules ? *old : as_secret;
    }
    if (strings_have(import->settings, name)) {
        return SETTING;
    }
    if (old && !import->replace_rules) {
        /* Only a secret that commands can read is changed unasked, and only to be brokered. */
        bool tightens =
            !brokered && !old->public && text_equal(as_secret.delivery, DELIVERY_BROKER);
        return tightens ? as_secret : *old;
    }
    return import->sorts && looks_like_setting(name, value) ? SETTING : import->rules;
}

Secret secret_import_entry(const SecretWrite *write, const SecretImport *import, const char *name,
                           const char *value, Arena *arena) {
    Secret rules = rules_for(import, name, slice_of(value), secret_write_old(write, name));
    return secret_with_value(rules, name, value, arena);
}
