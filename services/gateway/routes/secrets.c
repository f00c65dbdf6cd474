/* The routes of secrets. None returns a value. */
#include "services/gateway/store/secrets.h"
#include "common/base/dotenv.h"
#include "proto/repo.h"
#include "services/gateway/auth/access.h"
#include "services/gateway/routes/routes.h"
#include "services/gateway/routes/secret_rules.h"
#include "services/gateway/store/rotation.h"

/* A session's secrets travel with each of its jobs, and share its commands' room for arguments. */
#define SCOPE_SECRETS_MAX 200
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
        {"redacted", json_boolean(redacted)},
        {"fault", json_text_or_null(stored->fault)},
        {"updated_by", json_string(stored->updated_by)},
        {"updated_at", json_time(stored->updated_ms)},
    };
    return JSON_FROM(members);
}

static json_t *written_json(const VaultChange *change, const Secret *secret) {
    return secret_json(&(StoredSecret){change->scope, *secret, NULL, change->user, clock_now_ms()});
}

/* A secret that is set again keeps its salt, and so its placeholders. */
static bool store(Call *call, const VaultChange *change, Secrets secrets) {
    VaultPage page;
    if (!vault_select(change->database, change->keys, STRINGS(change->scope), call->arena, &page,
                      &call->err)) {
        return false;
    }
    size_t count = page.secrets.count;
    size_t bytes = 0;
    EACH (stored, page.secrets) {
        bytes += stored->secret.value.len;
    }
    EACH (secret, secrets) {
        Digest salt = random_digest();
        secret->salt = arena_copy(call->arena, digest_slice(&salt));
        count++;
        bytes += secret->value.len;
        EACH (stored, page.secrets) {
            if (text_equal(stored->secret.name, secret->name)) {
                secret->salt = stored->fault ? secret->salt : stored->secret.salt;
                count--;
                bytes -= stored->secret.value.len;
            }
        }
    }
    if (count > SCOPE_SECRETS_MAX || bytes > SCOPE_MAX_BYTES) {
        fail(&call->err, ERR_TOO_LARGE, "would have over %d secrets, or over %ld bytes of them",
             SCOPE_SECRETS_MAX, SCOPE_MAX_BYTES);
        return call_refuse(call, "scope");
    }
    return secrets_put(change, secrets, &call->err);
}

static bool begin_writing(Call *call, VaultChange *change, Secret *rules) {
    const char *scope = NULL;
    *change = change_of(call);
    return call_string(call, "scope", false, SCOPE_NAME_MAX_BYTES, &scope) &&
           admit_scope(call, slice_of(scope), &change->scope) && check_keys(call) &&
           call_secret_rules(call, rules);
}

/* A token is often pasted with a line's end, which no header can carry. */
static Secret with_value(Secret secret, const char *name, const char *value, Arena *arena) {
    bool brokered = text_equal(secret.delivery, DELIVERY_BROKER);
    secret.name = name;
    secret.value = arena_copy(arena, brokered ? slice_trim(slice_of(value)) : slice_of(value));
    return secret;
}

bool put_secret(Call *call) {
    VaultChange change;
    Secret secret = {0};
    const char *value = NULL;
    if (!begin_writing(call, &change, &secret) ||
        !call_string(call, "value", true, SECRET_MAX_BYTES, &value)) {
        return false;
    }
    secret = with_value(secret, call->id, value, call->arena);
    if (!(secret_check_name(secret.name, &call->err) || call_refuse(call, "name")) ||
        !(secret_check_value(&secret, &call->err) || call_refuse(call, "value")) ||
        !store(call, &change, (Secrets){&secret, 1})) {
        return false;
    }
    http_respond_json(call->http, 200, written_json(&change, &secret));
    return true;
}

bool post_secrets(Call *call) {
    VaultChange change;
    Secret rules = {0};
    Slice file;
    Dotenv entries;
    if (!begin_writing(call, &change, &rules) ||
        !call_text(call, "dotenv", true, DOTENV_MAX_BYTES, &file) ||
        !(dotenv_parse(file, call->arena, &entries, &call->err) || call_refuse(call, "dotenv"))) {
        return false;
    }
    Secrets secrets = {0};
    OWNED(json_t) written = json_array();
    OWNED(json_t) skipped = json_array();
    EACH (entry, entries) {
        Secret secret = with_value(rules, entry->name, entry->value, call->arena);
        Error why = {.message = "has no value"};
        if (secret.value.len && secret_check_name(secret.name, &why) &&
            secret_check_value(&secret, &why)) {
            *ARRAY_PUSH(call->arena, &secrets) = secret;
            json_array_append_new(written, written_json(&change, &secret));
        } else {
            json_array_append_new(skipped, json_pack("{ss si ss}", "name", entry->name, "line",
                                                     entry->line, "reason", why.message));
        }
    }
    if (!store(call, &change, secrets)) {
        return false;
    }
    http_respond_json(call->http, 200,
                      json_pack("{sO sO}", "secrets", written, "skipped", skipped));
    return true;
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
    VaultChange change = change_of(call);
    if (!admit_scope(call, http_query(call->http, "scope"), &change.scope) ||
        !secret_delete(&change, call->id, &call->err)) {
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
