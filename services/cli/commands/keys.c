/* `outboard keys`. */
#include "services/cli/people.h"
#include "services/cli/render.h"

static json_t *list_of(const char *option, Arena *arena) {
    json_t *list = option ? json_array() : NULL;
    for (Slice rest = slice_of(option); rest.len;) {
        json_array_append_new(list,
                              json_text(slice_of(repo_as_sent(slice_split(&rest, ','), arena))));
    }
    return list;
}

static bool create(Client *client, const Options *options, const char *const *words, Error *err) {
    OWNED(json_t) me = client_json(client, "/v1/me", NULL, err);
    /* An operator's key is nobody's, and so are those that it makes. */
    bool stands_alone = !options->user && text_equal(json_text_at(me, "kind"), "key") &&
                        text_equal(json_text_at(me, "acts_as"), "admin");
    const char *role = options->role ? options->role : stands_alone ? "admin" : NULL;
    OWNED(json_t) request = json_pack(
        "{so so so so* so*}", "name", json_text(slice_of(options->name ? options->name : "key")),
        "user", json_text_or_null(options->user), "role", json_text_or_null(role), "scopes",
        list_of(options->scopes, &client->arena), "repos", list_of(options->repos, &client->arena));
    OWNED(json_t) key = me && add_expiry(request, options, err)
                            ? client_json(client, "/v1/keys", STEAL(request), err)
                            : NULL;
    if (key && options->json) {
        render_json(key);
    } else if (key) {
        show_line(PLAIN, "%s", json_text_at(key, "token"));
    }
    return key != NULL;
}

static void add_joined(Buf *out, const char *before, const json_t *list) {
    for (size_t i = 0; i < json_array_size(list); i++) {
        buf_printf(out, "%s%s", i ? "," : before, json_text_at(json_array_get(list, i), ""));
    }
}

static void show_key(const json_t *key) {
    SCOPED(Buf) terms = {0};
    add_joined(&terms, "", json_at(key, "scopes"));
    add_joined(&terms, " on ", json_at(key, "repos"));
    const char *expiry = json_text_at(key, "expires_at");
    show_line(PLAIN, "%-24s  %-24s  %-6s  %-6s  %s%s%s  %s", json_text_at(key, "id"),
              json_text_at(key, "user"), json_text_at(key, "kind"), json_text_at(key, "role"),
              buf_text(&terms), *expiry ? " until " : "", expiry, json_text_at(key, "name"));
}

static bool list(Client *client, const Options *options, const char *const *words, Error *err) {
    return client_each(client, "/v1/keys", "keys", show_key, err);
}

static bool revoke_one(Client *client, const Options *options, const char *const *words,
                       Error *err) {
    OWNED(json_t) done = client_at(client, "DELETE", "/v1/keys/", words[0], NULL, err);
    return done != NULL;
}

bool command_keys(Invocation *invocation, Error *err) {
    static const Subcommand FORMS[] = {
        {"create", 0, create}, {"list", 0, list}, {"revoke", 1, revoke_one}};
    const Options *options = &invocation->options;
    /* The first admin key must not need a key, nor a gateway. */
    bool is_plain = options->words.count == 1 && text_equal(options->words.items[0], "create") &&
                    !options->user && !options->role && !options->scopes && !options->repos &&
                    !options->expires && !options->json;
    if (is_plain && invocation_find_database(invocation, err) && !invocation->logged_in) {
        return create_admin_key(invocation, err);
    }
    if (is_plain && text_empty(invocation->settings.url)) {
        return false;
    }
    return subcommand_run(invocation, FORMS, COUNT_OF(FORMS), "create, list or revoke ID", err);
}
