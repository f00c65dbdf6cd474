/* The routes of secrets. None returns a value. */
#include "services/gateway/app/secrets.h"
#include "common/base/dotenv.h"
#include "services/gateway/app/sessions.h"
#include "services/gateway/routes/handlers.h"

#include <ctype.h>

#define RULES_MAX 32
#define RULE_MAX_BYTES 300
#define SCOPE_NAME_MAX_BYTES (2 * KIB)

/* Cleans one item of a list in place, or says what is wrong with it. */
typedef const char *ItemCleaner(char *item);

static void recase(char *text, int (*convert)(int)) {
    for (; *text; text++) {
        *text = (char)convert((unsigned char)*text);
    }
}

static const char *clean_host(char *item) {
    recase(item, tolower);
    Slice port = slice_of(item);
    Slice host = slice_split(&port, ':');
    int64_t number = 443;
    bool wild = slice_take_prefix(&host, S("*."));
    if (!host.len || !slice_is_word(host, ".-_") || (port.len && !slice_to_int(port, &number)) ||
        number < 1 || number > UINT16_MAX) {
        return "must each be a name such as api.example.com, *.example.com or example.com:8443, "
               "without a scheme or a path";
    }
    if (wild && !slice_contains(host, S(".")) && !slice_is(host, "localhost")) {
        return "may not cover a whole top-level domain";
    }
    if (number == 443) {
        item[host.data + host.len - item] = '\0';
    }
    return NULL;
}

static const char *clean_path(char *item) {
    Slice path = slice_of(item);
    if (slice_ends_with(path, S("/*"))) {
        item[--path.len] = '\0';
    }
    return *item == '/' && slice_is_word(path, "/-._~%@:+,=")
               ? NULL
               : "must each be the start of a path, such as /repos/acme, without a pattern";
}

static const char *clean_method(char *item) {
    recase(item, toupper);
    return *item && slice_is_word(slice_of(item), "") ? NULL : "must each be like GET";
}

static const char *clean_place(char *item) {
    recase(item, tolower);
    return text_equal(item, PLACE_HEADER) || text_equal(item, PLACE_QUERY) ||
                   text_equal(item, PLACE_BODY)
               ? NULL
               : "must each be header, query or body";
}

static bool read_list(Fields fields, const char *field, ItemCleaner *clean, bool allowed,
                      Strings *out) {
    const json_t *list = field_at(fields, field);
    const char *fault = NULL;
    if (list && (!json_is_array(list) || json_array_size(list) > RULES_MAX)) {
        fault = "must be a short list of strings";
    } else if (json_array_size(list) && !allowed) {
        fault = "is only for a brokered secret; one with delivery \"env\" can be sent anywhere";
    }
    for (size_t i = 0; i < json_array_size(list) && !fault; i++) {
        Slice text = slice_trim(json_slice_at(json_array_get(list, i), ""));
        char *item = (char *)arena_text(fields.ctx->arena, text);
        fault = text.len > RULE_MAX_BYTES ? "has an item that is too long" : clean(item);
        strings_add(fields.ctx->arena, out, item);
    }
    if (fault) {
        return refuse(fields.ctx, field, "%s", fault);
    }
    return true;
}

/* Fills in all but the name and the value. */
static bool secret_rules_read(Fields fields, Secret *out) {
    bool sensitive = true;
    if (!field_string(fields, "delivery", false, ID_MAX_BYTES, &out->delivery)) {
        return false;
    }
    out->delivery = *out->delivery ? out->delivery : DELIVERY_BROKER;
    bool brokered = text_equal(out->delivery, DELIVERY_BROKER);
    if (!brokered && !text_equal(out->delivery, DELIVERY_ENV)) {
        return refuse(fields.ctx, "delivery", "must be broker or env");
    }
    if (!read_list(fields, "hosts", clean_host, brokered, &out->hosts) ||
        !read_list(fields, "paths", clean_path, brokered, &out->paths) ||
        !read_list(fields, "methods", clean_method, brokered, &out->methods) ||
        !read_list(fields, "places", clean_place, brokered, &out->places) ||
        !field_flag(fields, "allow_unscrubbed", &out->allow_unscrubbed) ||
        !field_flag(fields, "sensitive", &sensitive)) {
        return false;
    }
    if (brokered && out->hosts.count == 0) {
        return refuse(
            fields.ctx, "hosts",
            "must name where the secret may be sent; or set delivery to \"env\" to hand the real "
            "value to commands");
    }
    if (brokered && !sensitive) {
        return refuse(fields.ctx, "sensitive", "may be false only with delivery \"env\"");
    }
    if (brokered && out->places.count == 0) {
        strings_add(fields.ctx->arena, &out->places, PLACE_HEADER);
    }
    out->public = !sensitive;
    return true;
}

static json_t *secret_json(const StoredSecret *stored) {
    const Secret *secret = &stored->secret;
    bool redacted = !secret->public && slice_trim(secret->value).len >= SCRUB_MIN_BYTES;
    JsonMember members[] = {
        {"name", json_string(secret->name)},
        {"scope", json_string(stored->scope)},
        {"delivery", json_text_or_null(secret->delivery)},
        {"hosts", strings_json(secret->hosts)},
        {"paths", strings_json(secret->paths)},
        {"methods", strings_json(secret->methods)},
        {"places", strings_json(secret->places)},
        {"allow_unscrubbed", json_boolean(secret->allow_unscrubbed)},
        {"sensitive", json_boolean(!secret->public)},
        {"redacted", json_boolean(redacted)},
        {"fault", json_text_or_null(stored->fault)},
        {"updated_by", json_string(stored->updated_by)},
        {"updated_at", json_time(stored->updated_ms)},
    };
    return JSON_FROM(members);
}

/* Shows a secret that is being written, with the one that it replaces. */
static json_t *written_json(const SecretWrite *write, const Secret *secret) {
    const VaultChange *change = &write->change;
    const StoredSecret *old = secret_write_find(write, secret->name);
    json_t *json =
        secret_json(&(StoredSecret){change->scope, *secret, NULL, change->user, clock_now_ms()});
    json_object_set_new(json, "replaced", old ? secret_json(old) : json_null());
    return json;
}

static bool open_scope(Call *call, SecretWrite *out) {
    const char *scope = NULL;
    return field_string(call->body, "scope", false, SCOPE_NAME_MAX_BYTES, &scope) &&
           secret_write_open(call->ctx, slice_of(scope), out) && secrets_check_keys(call->ctx);
}

static bool write_one(Call *call, const SecretWrite *write, Secret secret) {
    return secret_write_commit(call->ctx, write, (Secrets){&secret, 1}, false) &&
           respond_json(call, 200, written_json(write, &secret));
}

/* A new value keeps the old one's kind, and all its rules, unless the request gives others. */
static bool read_rules(Call *call, const Secret *old, Secret *out) {
    bool has_rules = false;
    EACH (field, STRINGS("delivery", "hosts", "paths", "methods", "places", "allow_unscrubbed",
                         "sensitive")) {
        has_rules |= field_at(call->body, *field) != NULL;
    }
    if (old && !has_rules) {
        *out = *old;
        return true;
    }
    if (!secret_rules_read(call->body, out)) {
        return false;
    }
    if (old && !field_at(call->body, "sensitive") && text_equal(out->delivery, DELIVERY_ENV)) {
        out->public = old->public;
    }
    return true;
}

bool put_secret(Call *call) {
    SecretWrite write;
    Secret rules = {0};
    const char *value = NULL;
    bool overwrite = true;
    if (!open_scope(call, &write) || !field_flag(call->body, "overwrite", &overwrite) ||
        !read_rules(call, secret_write_old(&write, call->id), &rules) ||
        !field_string(call->body, "value", true, SECRET_MAX_BYTES, &value)) {
        return false;
    }
    Secret secret = secret_with_value(rules, call->id, value, call->arena);
    if (!secret_check_name(secret.name, call->err)) {
        return blame(call->ctx, "name");
    }
    if (!secret_check_value(&secret, call->err)) {
        return blame(call->ctx, "value");
    }
    if (!overwrite && secret_write_find(&write, secret.name)) {
        return fail_status(call, 409, "secret_exists", "%s is already set in %s", secret.name,
                           write.change.scope);
    }
    return write_one(call, &write, secret);
}

bool patch_secret(Call *call) {
    SecretWrite write;
    bool sensitive = true;
    if (!open_scope(call, &write) || !field_flag(call->body, "sensitive", &sensitive)) {
        return false;
    }
    const Secret *old = secret_write_old(&write, call->id);
    if (!old) {
        return fail(call->err, ERR_NOT_FOUND, "%s has no such secret that can be opened",
                    write.change.scope);
    }
    /* Otherwise whoever may write a scope could read a value that was never to be shown. */
    if (!sensitive && text_equal(old->delivery, DELIVERY_BROKER)) {
        return refuse(call->ctx, "sensitive",
                      "cannot be false for a brokered secret; set it again, with its value");
    }
    Secret secret = *old;
    secret.public = field_at(call->body, "sensitive") ? !sensitive : old->public;
    return write_one(call, &write, secret);
}

static bool respond_secrets(Call *call, Strings scopes) {
    VaultPage page;
    if (!vault_select(call->db.pool, call->gateway->keys, scopes, call->arena, &page, call->err)) {
        return false;
    }
    json_t *items = json_array();
    EACH (stored, page.secrets) {
        json_array_append_new(items, secret_json(stored));
    }
    return respond_list(call, "secrets", items);
}

bool get_secrets(Call *call) {
    Slice typed = http_query(call->http, "scope");
    const char *scope = NULL;
    Strings scopes = {0};
    if (!secret_scope_admit(call->ctx, typed, &scope)) {
        return false;
    }
    return typed.len ? respond_secrets(call, STRINGS(scope))
                     : secret_scopes_select(call->db, &scopes) && respond_secrets(call, scopes);
}

bool get_session_secrets(Call *call) {
    StoredSession session;
    return session_load(call->ctx, call->id, &session) &&
           respond_secrets(call, scopes_of_session(call->id, session.state, call->arena));
}

bool delete_secret(Call *call) {
    SecretWrite write;
    return secret_write_open(call->ctx, http_query(call->http, "scope"), &write) &&
           secret_write_delete(call->ctx, &write, call->id) &&
           respond_deleted(call, "name", call->id);
}

bool post_rotation(Call *call) {
    Rotation rotation;
    return secrets_check_keys(call->ctx) &&
           rotate_keys(call->db, call->gateway->keys, call->caller->user, &rotation) &&
           respond_json(call, 200,
                        json_pack("{sI sI}", "resealed", rotation.resealed, "unreadable",
                                  rotation.unreadable));
}

static bool read_names(Call *call, const char *field, Dotenv entries, Strings *out) {
    if (!strings_read(call->arena, field_at(call->body, field), SCOPE_SECRETS_MAX, out)) {
        return refuse(call->ctx, field, "must be a list of up to %d names", SCOPE_SECRETS_MAX);
    }
    for (size_t i = 0; i < out->count; i++) {
        bool found = false;
        EACH (entry, entries) {
            found |= text_equal(entry->name, out->items[i]);
        }
        if (!found) {
            return refuse(call->ctx, field, "has a name, number %zu, that the file lacks", i + 1);
        }
    }
    return true;
}

static bool read_import(Call *call, SecretImport *import, Dotenv *entries) {
    Slice file;
    import->sorts = !field_at(call->body, "sensitive");
    if (!secret_rules_read(call->body, &import->rules) ||
        !field_flag(call->body, "replace_rules", &import->replace_rules) ||
        !field_text(call->body, "dotenv", true, DOTENV_MAX_BYTES, &file)) {
        return false;
    }
    if (!dotenv_parse(file, call->arena, entries, call->err)) {
        return blame(call->ctx, "dotenv");
    }
    return read_names(call, "secrets", *entries, &import->secrets) &&
           read_names(call, "settings", *entries, &import->settings);
}

bool post_secrets(Call *call) {
    SecretWrite write;
    SecretImport import = {0};
    Dotenv entries;
    bool dry_run = false;
    if (!open_scope(call, &write) || !read_import(call, &import, &entries) ||
        !field_flag(call->body, "dry_run", &dry_run)) {
        return false;
    }
    Secrets secrets = {0};
    OWNED(json_t) written = json_array();
    OWNED(json_t) skipped = json_array();
    EACH (entry, entries) {
        Secret secret =
            secret_import_entry(&write, &import, entry->name, entry->value, call->arena);
        Error why = {.message = "has no value"};
        if (secret.value.len && secret_check_name(secret.name, &why) &&
            secret_check_value(&secret, &why)) {
            *ARRAY_PUSH(call->arena, &secrets) = secret;
            json_array_append_new(written, written_json(&write, &secret));
        } else {
            json_array_append_new(skipped, json_pack("{ss si ss}", "name", entry->name, "line",
                                                     entry->line, "reason", why.message));
        }
    }
    return secret_write_commit(call->ctx, &write, secrets, dry_run) &&
           respond_json(call, 200, json_pack("{sO sO}", "secrets", written, "skipped", skipped));
}
