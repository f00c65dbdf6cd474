/* `outboard users` and `grants`. */
#include "services/cli/people.h"
#include "services/cli/render.h"

static void show_user(const json_t *user) {
    SCOPED(Buf) accounts = {0};
    const json_t *identities = json_at(user, "identities");
    buf_add(&accounts, json_slice_at(user, "email"));
    for (size_t i = 0; i < json_array_size(identities); i++) {
        const json_t *identity = json_array_get(identities, i);
        buf_printf(&accounts, "%s%s:%s", accounts.len ? " " : "",
                   json_text_at(identity, "provider"), json_text_at(identity, "login"));
    }
    const char *standing = json_text_at(user, "role");
    if (*json_text_at(user, "disabled_at")) {
        standing = "disabled";
    } else if (json_is_true(json_at(user, "lapsed"))) {
        standing = "lapsed";
    }
    show_line(PLAIN, "%-24s  %-8s  %-24s  %s", json_text_at(user, "id"), standing,
              json_text_at(user, "name"), buf_text(&accounts));
}

static bool show_reply(const Client *client, json_t *stolen,
                       void (*show_item)(const json_t *item)) {
    OWNED(json_t) reply = stolen;
    if (reply) {
        (client->prints_json ? render_json : show_item)(reply);
    }
    return reply != NULL;
}

static bool list_users(Client *client, const Options *options, const char *const *words,
                       Error *err) {
    return client_each(client, "/v1/users", "users", show_user, err);
}

static bool add_user(Client *client, const Options *options, const char *const *words, Error *err) {
    json_t *request = json_pack("{so so}", "name", json_text(slice_of(words[0])), "role",
                                json_text_or_null(options->role));
    return show_reply(client, client_json(client, "/v1/users", request, err), show_user);
}

static bool change_user(Client *client, const char *reference, json_t *stolen, Error *err) {
    OWNED(json_t) change = stolen;
    OWNED(json_t) found = client_at(client, NULL, "/v1/users?match=", reference, NULL, err);
    const char *id = json_text_at(json_array_get(json_at(found, "users"), 0), "id");
    return found &&
           show_reply(client, client_at(client, "PATCH", "/v1/users/", id, STEAL(change), err),
                      show_user);
}

static bool set_role(Client *client, const Options *options, const char *const *words, Error *err) {
    return change_user(client, words[0], json_pack("{so}", "role", json_text(slice_of(words[1]))),
                       err);
}

static bool disable(Client *client, const Options *options, const char *const *words, Error *err) {
    return change_user(client, words[0], json_pack("{sb}", "disabled", true), err);
}

static bool enable(Client *client, const Options *options, const char *const *words, Error *err) {
    return change_user(client, words[0], json_pack("{sb}", "disabled", false), err);
}

bool command_users(Invocation *invocation, Error *err) {
    static const Subcommand FORMS[] = {{"list", 0, list_users},
                                       {"add", 1, add_user},
                                       {"role", 2, set_role},
                                       {"disable", 1, disable},
                                       {"enable", 1, enable}};
    return subcommand_run(invocation, FORMS, COUNT_OF(FORMS),
                          "list, add NAME, role USER ROLE, disable USER or enable USER", err);
}

static void show_grant(const json_t *grant) {
    const char *user = json_text_at(grant, "user");
    show_line(PLAIN, "%-24s  %-24s  %-4s  %s", json_text_at(grant, "id"),
              *user ? user : "every member", json_text_at(grant, "access"),
              json_text_at(grant, "repo"));
}

static bool list_grants(Client *client, const Options *options, const char *const *words,
                        Error *err) {
    return client_each(client, "/v1/grants", "grants", show_grant, err);
}

static bool add_grant(Client *client, const Options *options, const char *const *words,
                      Error *err) {
    const char *repo = repo_as_sent(slice_of(words[0]), &client->arena);
    json_t *request =
        json_pack("{so so so}", "repo", json_text(slice_of(repo)), "user",
                  json_text_or_null(options->user), "access", json_text_or_null(options->access));
    return show_reply(client, client_json(client, "/v1/grants", request, err), show_grant);
}

static bool delete_grant(Client *client, const Options *options, const char *const *words,
                         Error *err) {
    OWNED(json_t) done = client_at(client, "DELETE", "/v1/grants/", words[0], NULL, err);
    return done != NULL;
}

bool command_grants(Invocation *invocation, Error *err) {
    static const Subcommand FORMS[] = {
        {"list", 0, list_grants}, {"add", 1, add_grant}, {"delete", 1, delete_grant}};
    return subcommand_run(invocation, FORMS, COUNT_OF(FORMS), "list, add REPO or delete ID", err);
}
