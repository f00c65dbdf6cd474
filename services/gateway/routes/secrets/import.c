/* Importing a .env file, which mixes credentials with mere settings and may name what is there. */
#include "common/base/dotenv.h"
#include "services/gateway/routes/routes.h"
#include "services/gateway/routes/secrets/secrets.h"
#include "services/shared/secrets/credentials.h"

typedef struct {
    SecretWrite write;
    Secret rules;
    bool sorts;         /* Nobody has said whether all are secrets, or all are settings. */
    bool replace_rules; /* They hold for the names that are already there, too. */
    bool dry_run;
    Strings secrets; /* The names whose kind the user has chosen. */
    Strings settings;
} Import;

static const Secret SETTING = {.delivery = DELIVERY_ENV, .public = true};

static bool has_entry(Dotenv entries, const char *name) {
    EACH (entry, entries) {
        if (text_equal(entry->name, name)) {
            return true;
        }
    }
    return false;
}

static bool read_names(Call *call, const char *field, Dotenv entries, Strings *out) {
    const json_t *list = json_at(call->body, field);
    if (list && !json_is_null(list) &&
        (!json_is_array(list) || json_array_size(list) > SCOPE_SECRETS_MAX)) {
        fail(&call->err, ERR_INVALID, "must be a list of up to %d names", SCOPE_SECRETS_MAX);
        return call_refuse(call, field);
    }
    for (size_t i = 0; i < json_array_size(list); i++) {
        const char *name = json_text_at(json_array_get(list, i), "");
        if (!has_entry(entries, name)) {
            fail(&call->err, ERR_INVALID, "has a name, number %zu, that the file lacks", i + 1);
            return call_refuse(call, field);
        }
        strings_add(call->arena, out, name);
    }
    return true;
}

static bool read_import(Call *call, Import *import, Dotenv *entries) {
    Slice file;
    import->sorts = !json_is_boolean(json_at(call->body, "sensitive"));
    if (!secret_write_begin(call, &import->write) || !call_secret_rules(call, &import->rules) ||
        !call_flag(call, "replace_rules", &import->replace_rules) ||
        !call_flag(call, "dry_run", &import->dry_run) ||
        !call_text(call, "dotenv", true, DOTENV_MAX_BYTES, &file)) {
        return false;
    }
    if (!dotenv_parse(file, call->arena, entries, &call->err)) {
        return call_refuse(call, "dotenv");
    }
    return read_names(call, "secrets", *entries, &import->secrets) &&
           read_names(call, "settings", *entries, &import->settings);
}

static Secret rules_for(const Import *import, const char *name, Slice value, const Secret *old) {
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

bool post_secrets(Call *call) {
    Import import = {0};
    Dotenv entries;
    if (!read_import(call, &import, &entries)) {
        return false;
    }
    Secrets secrets = {0};
    OWNED(json_t) written = json_array();
    OWNED(json_t) skipped = json_array();
    EACH (entry, entries) {
        const Secret *old = secret_write_old(&import.write, entry->name);
        Secret rules = rules_for(&import, entry->name, slice_of(entry->value), old);
        Secret secret = secret_with_value(rules, entry->name, entry->value, call->arena);
        Error why = {.message = "has no value"};
        if (secret.value.len && secret_check_name(secret.name, &why) &&
            secret_check_value(&secret, &why)) {
            *ARRAY_PUSH(call->arena, &secrets) = secret;
            json_array_append_new(written, secret_write_json(&import.write, &secret));
        } else {
            json_array_append_new(skipped, json_pack("{ss si ss}", "name", entry->name, "line",
                                                     entry->line, "reason", why.message));
        }
    }
    if (!secret_write_check(call, &import.write, secrets) ||
        (!import.dry_run && !secret_write_commit(call, &import.write, secrets))) {
        return false;
    }
    http_respond_json(call->http, 200,
                      json_pack("{sO sO}", "secrets", written, "skipped", skipped));
    return true;
}
