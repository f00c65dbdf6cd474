/* The routes of secrets. None returns a value. */
#include "services/gateway/routes/secrets/secrets.h"

#include "services/gateway/auth/access.h"
#include "services/gateway/routes/routes.h"
#include "services/gateway/store/rotation.h"
#include "services/shared/repo.h"
#include "services/shared/secrets/credentials.h"

#define SCOPE_MAX_BYTES (128 * KIB)
#define SCOPE_NAME_MAX_BYTES (2 * KIB)

static bool check_keys(Call *call) {
    call->status = call->gateway->keys.count ? 0 : 501;
    return !call->status ||
           fail(&call->err, "not_configured",
                "secrets need ENCRYPTION_KEY on the gateway, as on the schedulers");
}

/* A session's secrets are for those who may prompt it, and the rest for admins. */
static bool admit_scope(Call *call, Slice typed, const char **out) {
    Gateway *gateway = call->gateway;
    *out = typed.len ? arena_text(call->arena, typed) : SCOPE_GLOBAL;
    if (slice_take_prefix(&typed, S(SCOPE_SESSION)) && slice_is_word(typed, "_")) {
        const char *id = arena_text(call->arena, typed);
        return access_session(call, id, MAY_PROMPT) &&
               session_select(gateway->database, id, call->arena, &(StoredSession){0}, &call->err);
    }
    if (!access_check(call, ADMINS)) {
        return false;
    }
    if (slice_take_prefix(&typed, S(SCOPE_REPO))) {
        const char *repo = repo_resolve(typed, gateway->settings, call->arena, &call->err);
        *out = repo ? scope_of_repo(repo, call->arena) : NULL;
        return repo || call_refuse(call, "scope");
    }
    return text_equal(*out, SCOPE_GLOBAL) ||
           fail(&call->err, ERR_INVALID, "must be global, repo:OWNER/NAME or session:ID") ||
           call_refuse(call, "scope");
}

static VaultChange change_of(const Call *call) {
    const Gateway *gateway = call->gateway;
    return (VaultChange){gateway->database, gateway->queue, gateway->keys, NULL, call->caller.user};
}

static json_t *list_json(Strings items) {
    json_t *list = json_array();
    EACH (item, items) {
        json_array_append_new(list, json_string(*item));
    }
    return list;
}

static json_t *secret_json(const StoredSecret *stored) {
    const Secret *secret = &stored->secret;
    bool redacted = !secret->public && slice_trim(secret->value).len >= SCRUB_MIN_BYTES;
    JsonMember members[] = {
        {"name", json_string(secret->name)},
        {"scope", json_string(stored->scope)},
        {"delivery", json_text_or_null(secret->delivery)},
        {"hosts", list_json(secret->hosts)},
        {"paths", list_json(secret->paths)},
        {"methods", list_json(secret->methods)},
        {"places", list_json(secret->places)},
        {"allow_unscrubbed", json_boolean(secret->allow_unscrubbed)},
        {"sensitive", json_boolean(!secret->public)},
        {"redacted", json_boolean(redacted)},
        {"fault", json_text_or_null(stored->fault)},
        {"updated_by", json_string(stored->updated_by)},
        {"updated_at", json_time(stored->updated_ms)},
    };
    return JSON_FROM(members);
}

static bool open_scope(Call *call, Slice scope, SecretWrite *out) {
    VaultChange *change = &out->change;
    *change = change_of(call);
    return admit_scope(call, scope, &change->scope) &&
           vault_select(change->database, change->keys, STRINGS(change->scope), call->arena,
                        &out->before, &call->err);
}

bool secret_write_begin(Call *call, SecretWrite *out) {
    const char *scope = NULL;
    return call_string(call, "scope", false, SCOPE_NAME_MAX_BYTES, &scope) &&
           open_scope(call, slice_of(scope), out) && check_keys(call);
}

static const StoredSecret *find(const SecretWrite *write, const char *name) {
    EACH (stored, write->before.secrets) {
        if (text_equal(stored->secret.name, name)) {
            return stored;
        }
    }
    return NULL;
}

const Secret *secret_write_old(const SecretWrite *write, const char *name) {
    const StoredSecret *stored = find(write, name);
    return stored && !stored->fault ? &stored->secret : NULL;
}

json_t *secret_write_json(const SecretWrite *write, const Secret *secret) {
    const VaultChange *change = &write->change;
    const StoredSecret *old = find(write, secret->name);
    json_t *json =
        secret_json(&(StoredSecret){change->scope, *secret, NULL, change->user, clock_now_ms()});
    json_object_set_new(json, "replaced", old ? secret_json(old) : json_null());
    return json;
}

bool secret_write_check(Call *call, const SecretWrite *write, Secrets secrets) {
    size_t count = write->before.secrets.count;
    size_t bytes = 0;
    EACH (stored, write->before.secrets) {
        bytes += stored->secret.value.len;
    }
    EACH (secret, secrets) {
        const StoredSecret *old = find(write, secret->name);
        count += !old;
        bytes += secret->value.len - (old ? old->secret.value.len : 0);
    }
    if (count > SCOPE_SECRETS_MAX || bytes > SCOPE_MAX_BYTES) {
        fail(&call->err, ERR_TOO_LARGE, "would have over %d secrets, or over %ld bytes of them",
             SCOPE_SECRETS_MAX, SCOPE_MAX_BYTES);
        return call_refuse(call, "scope");
    }
    return true;
}

static bool stays_hidden(const Secret *old) {
    return old && !old->public && old->value.len >= SCRUB_MIN_BYTES &&
           !looks_like_setting(old->name, old->value);
}

/* A secret that is set again keeps its salt, and so its placeholders. */
bool secret_write_commit(Call *call, const SecretWrite *write, Secrets secrets) {
    Secrets retired = {0};
    EACH (secret, secrets) {
        const Secret *old = secret_write_old(write, secret->name);
        Digest salt = random_digest();
        secret->salt = old ? old->salt : arena_copy(call->arena, digest_slice(&salt));
        if (stays_hidden(old) && !slice_equal(old->value, secret->value)) {
            *ARRAY_PUSH(call->arena, &retired) = *old;
        }
    }
    return secrets_retire(&write->change, retired, &call->err) &&
           secrets_put(&write->change, secrets, &call->err);
}

/* A token is often pasted with a line's end, which no header can carry. */
Secret secret_with_value(Secret rules, const char *name, const char *value, Arena *arena) {
    bool brokered = text_equal(rules.delivery, DELIVERY_BROKER);
    rules.name = name;
    rules.value = arena_copy(arena, brokered ? slice_trim(slice_of(value)) : slice_of(value));
    return rules;
}

static bool write_one(Call *call, const SecretWrite *write, Secret secret) {
    Secrets secrets = {&secret, 1};
    if (!secret_write_check(call, write, secrets) || !secret_write_commit(call, write, secrets)) {
        return false;
    }
    http_respond_json(call->http, 200, secret_write_json(write, &secret));
    return true;
}

static bool is_given(const Call *call, const char *field) {
    const json_t *value = json_object_get(call->body, field);
    return value && !json_is_null(value);
}

/* A new value keeps the old one's kind, and all its rules, unless the request gives others. */
static bool read_rules(Call *call, const Secret *old, Secret *out) {
    bool has_rules = false;
    EACH (field, STRINGS("delivery", "hosts", "paths", "methods", "places", "allow_unscrubbed",
                         "sensitive")) {
        has_rules |= is_given(call, *field);
    }
    if (old && !has_rules) {
        *out = *old;
        return true;
    }
    if (!call_secret_rules(call, out)) {
        return false;
    }
    if (old && !is_given(call, "sensitive") && text_equal(out->delivery, DELIVERY_ENV)) {
        out->public = old->public;
    }
    return true;
}

bool put_secret(Call *call) {
    SecretWrite write;
    Secret rules = {0};
    const char *value = NULL;
    bool overwrite = true;
    if (!secret_write_begin(call, &write) || !call_flag(call, "overwrite", &overwrite) ||
        !read_rules(call, secret_write_old(&write, call->id), &rules) ||
        !call_string(call, "value", true, SECRET_MAX_BYTES, &value)) {
        return false;
    }
    Secret secret = secret_with_value(rules, call->id, value, call->arena);
    if (!secret_check_name(secret.name, &call->err)) {
        return call_refuse(call, "name");
    }
    if (!secret_check_value(&secret, &call->err)) {
        return call_refuse(call, "value");
    }
    if (!overwrite && find(&write, secret.name)) {
        call->status = 409;
        return fail(&call->err, "secret_exists", "%s is already set in %s", secret.name,
                    write.change.scope);
    }
    return write_one(call, &write, secret);
}

bool patch_secret(Call *call) {
    SecretWrite write;
    bool sensitive = true;
    if (!secret_write_begin(call, &write) || !call_flag(call, "sensitive", &sensitive)) {
        return false;
    }
    const Secret *old = secret_write_old(&write, call->id);
    if (!old) {
        return fail(&call->err, ERR_NOT_FOUND, "%s has no such secret that can be opened",
                    write.change.scope);
    }
    /* Otherwise whoever may write a scope could read a value that was never to be shown. */
    if (!sensitive && text_equal(old->delivery, DELIVERY_BROKER)) {
        fail(&call->err, ERR_INVALID,
             "cannot be false for a brokered secret; set it again, with its value");
        return call_refuse(call, "sensitive");
    }
    Secret secret = *old;
    secret.public = is_given(call, "sensitive") ? !sensitive : old->public;
    return write_one(call, &write, secret);
}

static bool respond_list(Call *call, Strings scopes) {
    VaultPage page;
    if (!vault_select(call->gateway->database, call->gateway->keys, scopes, call->arena, &page,
                      &call->err)) {
        return false;
    }
    json_t *items = json_array();
    EACH (stored, page.secrets) {
        json_array_append_new(items, secret_json(stored));
    }
    call_respond_page(call, "secrets", items, 0);
    return true;
}

bool get_secrets(Call *call) {
    Slice typed = http_query(call->http, "scope");
    const char *scope = NULL;
    Strings scopes = {0};
    if (!admit_scope(call, typed, &scope)) {
        return false;
    }
    return typed.len
               ? respond_list(call, STRINGS(scope))
               : secret_scopes_select(call->gateway->database, call->arena, &scopes, &call->err) &&
                     respond_list(call, scopes);
}

bool get_session_secrets(Call *call) {
    StoredSession session;
    return session_select(call->gateway->database, call->id, call->arena, &session, &call->err) &&
           respond_list(call, scopes_of_session(call->id, session.state, call->arena));
}

bool delete_secret(Call *call) {
    SecretWrite write;
    if (!open_scope(call, http_query(call->http, "scope"), &write)) {
        return false;
    }
    const Secret *old = secret_write_old(&write, call->id);
    Secrets retired = {(Secret *)old, stays_hidden(old) ? 1 : 0};
    if (!secrets_retire(&write.change, retired, &call->err) ||
        !secret_delete(&write.change, call->id, &call->err)) {
        return false;
    }
    http_respond_json(call->http, 200, json_pack("{ss sb}", "name", call->id, "deleted", true));
    return true;
}

bool post_rotation(Call *call) {
    Rotation rotation;
    if (!check_keys(call) || !rotate_keys(call->gateway->database, call->gateway->keys,
                                          call->caller.user, &rotation, &call->err)) {
        return false;
    }
    http_respond_json(
        call->http, 200,
        json_pack("{sI sI}", "resealed", rotation.resealed, "unreadable", rotation.unreadable));
    return true;
}
