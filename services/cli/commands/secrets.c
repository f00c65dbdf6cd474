/* `outboard secrets`. A value never comes from an argument, which others could read. */
#include "common/base/dotenv.h"
#include "common/crypto/encoding.h"
#include "services/cli/commands/commands.h"
#include "services/cli/render.h"

#include <unistd.h>

typedef struct {
    Client *client;
    const Options *options;
    const char *scope; /* It is NULL if none was given. */
    const char *word;  /* This word follows the action. */
} SecretsContext;

static json_t *request_of(const SecretsContext *context, const char *field, Slice text) {
    const Options *options = context->options;
    JsonMember members[] = {
        {field, json_text(text)},
        {"scope", json_text_or_null(context->scope)},
        {"delivery", options->env || options->plain ? json_string("env") : json_null()},
        {"sensitive", options->plain ? json_false() : json_null()},
        {"allow_unscrubbed", options->allow_unscrubbed ? json_true() : json_null()},
    };
    json_t *request = JSON_FROM(members);
    json_object_update_new(
        request, json_pack("{so* so* so* so*}", "hosts", list_json(options->hosts), "paths",
                           list_json(options->paths), "methods", list_json(options->methods),
                           "places", list_json(options->places)));
    return request;
}

static const char *kind_of(const json_t *secret, Arena *arena) {
    SCOPED(Buf) kind = {0};
    if (*json_text_at(secret, "fault")) {
        return json_text_at(secret, "fault");
    }
    buf_printf(&kind, "%s, %s", json_is_false(json_at(secret, "sensitive")) ? "setting" : "secret",
               json_text_at(secret, "delivery"));
    add_joined(&kind, " to ", json_at(secret, "hosts"), ", ");
    buf_add_text(&kind, json_is_true(json_at(secret, "redacted")) ? "" : ", not redacted");
    return arena_text(arena, buf_slice(&kind));
}

static void show_secret(const SecretsContext *context, const json_t *secret) {
    if (context->options->json) {
        render_json(secret);
        return;
    }
    SCOPED(Arena) arena = {0};
    const json_t *old = json_at(secret, "replaced");
    show_line(PLAIN, "%-24s %-24s %s%s", json_text_at(secret, "name"),
              json_text_at(secret, "scope"), kind_of(secret, &arena),
              json_is_object(old)
                  ? arena_printf(&arena, " (replaces one that was: %s)", kind_of(old, &arena))
                  : "");
}

static bool show_secrets(const SecretsContext *context, json_t *stolen_page) {
    OWNED(json_t) page = stolen_page;
    JSON_EACH (item, json_at(page, "secrets")) {
        show_secret(context, item);
    }
    JSON_EACH (entry, json_at(page, "skipped")) {
        complain("skipped %s on line %d: it %s", json_text_at(entry, "name"),
                 (int)json_int_at(entry, "line"), json_text_at(entry, "reason"));
    }
    return page != NULL;
}

static const char *path_of(const SecretsContext *context, const char *name, bool with_scope) {
    SCOPED(Buf) path = {0};
    buf_add_text(&path, name ? "/v1/secrets/" : "/v1/secrets");
    percent_encode(&path, slice_of(name));
    if (context->scope && with_scope) {
        buf_add_text(&path, "?scope=");
        percent_encode(&path, slice_of(context->scope));
    }
    return arena_text(&context->client->arena, buf_slice(&path));
}

/* Steals `body`. */
static bool write_one(const SecretsContext *context, const char *method, json_t *body, Error *err) {
    OWNED(json_t) secret =
        client_request(context->client, method, path_of(context, context->word, false), body, err);
    if (secret) {
        show_secret(context, secret);
    }
    return secret != NULL;
}

static bool set(const SecretsContext *context, Error *err) {
    SCOPED(Buf) text = {0};
    if (!(isatty(STDIN_FILENO) ? input_ask_secret("Value: ", &text, err)
                               : input_read_text("-", DOTENV_MAX_BYTES, &text, err))) {
        return false;
    }
    Slice value = buf_slice(&text);
    if (slice_count(value, S("\n")) == 1) {
        slice_take_suffix(&value, S("\n"));
    }
    json_t *request = request_of(context, "value", value);
    if (context->options->env && !context->options->plain) {
        json_object_set_new(request, "sensitive", json_true());
    }
    return write_one(context, "PUT", request, err);
}

static bool mark(const SecretsContext *context, Error *err) {
    const Options *options = context->options;
    if (!options->env == !options->plain) {
        return fail(err, ERR_USAGE,
                    "say --plain to make it a setting, or --env to make it a secret");
    }
    return write_one(
        context, "PATCH",
        json_pack("{sb ss*}", "sensitive", options->env != NULL, "scope", context->scope), err);
}

static bool import(const SecretsContext *context, Error *err) {
    const Options *options = context->options;
    SCOPED(Buf) text = {0};
    if (!options->hosts && !options->env && !options->plain) {
        return fail(err, ERR_USAGE,
                    "say --hosts to broker its secrets, or --env to hand them to commands");
    }
    if (!input_read_text(context->word, DOTENV_MAX_BYTES, &text, err)) {
        return false;
    }
    json_t *request = request_of(context, "dotenv", buf_slice(&text));
    json_object_update_new(
        request, json_pack("{so* so* sb sb}", "secrets", list_json(options->secrets), "settings",
                           list_json(options->settings), "replace_rules",
                           options->replace_rules != NULL, "dry_run", options->dry_run != NULL));
    return show_secrets(context, client_json(context->client, "/v1/secrets", request, err));
}

static bool list(const SecretsContext *context, Error *err) {
    return show_secrets(context,
                        client_json(context->client, path_of(context, NULL, true), NULL, err));
}

static bool delete_one(const SecretsContext *context, Error *err) {
    SCOPED(HttpReply) reply = {0};
    return client_send(context->client, path_of(context, context->word, true), (HttpCall){"DELETE"},
                       &reply, err);
}

static bool rotate(const SecretsContext *context, Error *err) {
    OWNED(json_t) done = client_json(context->client, "/v1/rotations", json_object(), err);
    if (!done) {
        return false;
    }
    show_line(GOOD, "Sealed %d again, under the first key.", (int)json_int_at(done, "resealed"));
    int unreadable = (int)json_int_at(done, "unreadable");
    if (unreadable) {
        return fail(err, ERR_NOT_FOUND, "%d could not be opened with any key in ENCRYPTION_KEY",
                    unreadable);
    }
    return true;
}

static const struct Action {
    const char *name;
    size_t words;
    bool (*run)(const SecretsContext *context, Error *err);
} ACTIONS[] = {
    {"set", 2, set},   {"import", 2, import},     {"list", 1, list},
    {"mark", 2, mark}, {"delete", 2, delete_one}, {"rotate", 1, rotate},
};

bool command_secrets(Invocation *invocation, Error *err) {
    const Options *options = &invocation->options;
    const struct Action *action = NULL;
    for (size_t i = 0; i < COUNT_OF(ACTIONS); i++) {
        if (options->words.count == ACTIONS[i].words &&
            text_equal(options->words.items[0], ACTIONS[i].name)) {
            action = &ACTIONS[i];
        }
    }
    if (!action) {
        return fail(err, ERR_USAGE,
                    "say set NAME (with the value on standard input), import FILE, "
                    "list, mark NAME, delete NAME or rotate");
    }
    if (options->repo && options->session) {
        return fail(err, ERR_USAGE, "a secret has one scope: --repo or --session");
    }
    SCOPED(Client) client = {0};
    const char *repo = options->repo;
    if (!client_open_for_repo(&client, invocation, &repo, err)) {
        return false;
    }
    SecretsContext context = {&client, options, .word = options->words.items[action->words - 1]};
    if (repo || options->session) {
        context.scope = arena_printf(&client.arena, "%s:%s", repo ? "repo" : "session",
                                     repo ? repo : options->session);
    }
    return action->run(&context, err);
}
