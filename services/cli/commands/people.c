/* The commands about users, their keys and sign-ins, and what they may see. */
#include "common/io/file.h"
#include "services/cli/commands/commands.h"
#include "services/shared/secrets/api_key.h"
#include "services/shared/service.h"

#include <unistd.h>

static void show_user(const json_t *user) {
    SCOPED(Buf) accounts = {0};
    buf_add(&accounts, json_slice_at(user, "email"));
    JSON_EACH (identity, json_at(user, "identities")) {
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

static bool add_user(Client *client, const Options *options, Error *err) {
    json_t *request = json_pack("{so so}", "name", json_text(slice_of(options->words.items[0])),
                                "role", json_text_or_null(options->role));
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

static bool set_role(Client *client, const Options *options, Error *err) {
    return change_user(client, options->words.items[0],
                       json_pack("{so}", "role", json_text(slice_of(options->words.items[1]))),
                       err);
}

static bool disable(Client *client, const Options *options, Error *err) {
    return change_user(client, options->words.items[0], json_pack("{sb}", "disabled", true), err);
}

static bool enable(Client *client, const Options *options, Error *err) {
    return change_user(client, options->words.items[0], json_pack("{sb}", "disabled", false), err);
}

bool command_users(Invocation *invocation, Error *err) {
    static const Subcommand FORMS[] = {{"list", 0, .path = "/v1/users", "users", show_user},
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

static bool add_grant(Client *client, const Options *options, Error *err) {
    const char *repo = repo_as_sent(slice_of(options->words.items[0]), &client->arena);
    json_t *request =
        json_pack("{so so so}", "repo", json_text(slice_of(repo)), "user",
                  json_text_or_null(options->user), "access", json_text_or_null(options->access));
    return show_reply(client, client_json(client, "/v1/grants", request, err), show_grant);
}

bool command_grants(Invocation *invocation, Error *err) {
    static const Subcommand FORMS[] = {{"list", 0, .path = "/v1/grants", "grants", show_grant},
                                       {"add", 1, add_grant},
                                       {"delete", 1, .path = "/v1/grants/"}};
    return subcommand_run(invocation, FORMS, COUNT_OF(FORMS), "list, add REPO or delete ID", err);
}

static json_t *list_of(const char *option, Arena *arena) {
    json_t *list = option ? json_array() : NULL;
    for (Slice rest = slice_of(option); rest.len;) {
        json_array_append_new(list,
                              json_text(slice_of(repo_as_sent(slice_split(&rest, ','), arena))));
    }
    return list;
}

/* Makes a key in the database itself, and prints it. */
static bool create_admin_key(Invocation *invocation, Error *err) {
    const char *name = invocation->options.name ? invocation->options.name : "admin";
    OWNED(PgPool) database = service_open_database(&invocation->settings, 1, err);
    const char *key = api_key_generate(&invocation->settings.arena);
    if (!database || !api_key_register(database, key, name, BY_COMMAND_LINE, err)) {
        return false;
    }
    show_line(PLAIN, "%s", key);
    return true;
}

static void show_token(const json_t *key) {
    show_line(PLAIN, "%s", json_text_at(key, "token"));
}

static bool create_key(Client *client, const Options *options, Error *err) {
    OWNED(json_t) me = client_json(client, "/v1/me", NULL, err);
    /* An operator's key is nobody's, and so are those that it makes. */
    bool stands_alone = !options->user && text_equal(json_text_at(me, "kind"), "key") &&
                        text_equal(json_text_at(me, "acts_as"), "admin");
    const char *role = options->role ? options->role : stands_alone ? "admin" : NULL;
    OWNED(json_t) request = json_pack(
        "{so so so so* so*}", "name", json_text(slice_of(options->name ? options->name : "key")),
        "user", json_text_or_null(options->user), "role", json_text_or_null(role), "scopes",
        list_of(options->scopes, &client->arena), "repos", list_of(options->repos, &client->arena));
    return me && add_expiry(request, options, err) &&
           show_reply(client, client_json(client, "/v1/keys", STEAL(request), err), show_token);
}

static void show_key(const json_t *key) {
    SCOPED(Buf) details = {0};
    add_joined(&details, "", json_at(key, "scopes"), ",");
    add_joined(&details, " on ", json_at(key, "repos"), ",");
    const char *expiry = json_text_at(key, "expires_at");
    show_line(PLAIN, "%-24s  %-24s  %-6s  %-6s  %s%s%s  %s", json_text_at(key, "id"),
              json_text_at(key, "user"), json_text_at(key, "kind"), json_text_at(key, "role"),
              buf_text(&details), *expiry ? " until " : "", expiry, json_text_at(key, "name"));
}

bool command_keys(Invocation *invocation, Error *err) {
    static const Subcommand FORMS[] = {{"create", 0, create_key},
                                       {"list", 0, .path = "/v1/keys", "keys", show_key},
                                       {"revoke", 1, .path = "/v1/keys/"}};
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

static bool make_link(Client *client, const Options *options, Error *err) {
    OWNED(json_t) request = json_object();
    OWNED(json_t) share =
        add_expiry(request, options, err)
            ? client_json(client, client_session_path(client, options->words.items[0], "shares"),
                          STEAL(request), err)
            : NULL;
    if (share) {
        show_line(PLAIN, "%s", json_text_at(share, "url"));
    }
    return share != NULL;
}

static void show_member(const json_t *member) {
    show_line(PLAIN, "%-24s  %-6s  %s", json_text_at(member, "user"),
              json_text_at(member, "access"), json_text_at(member, "name"));
}

static void show_link(const json_t *share) {
    const char *expiry = json_text_at(share, "expires_at");
    show_line(PLAIN, "%-24s  link    %s%s", json_text_at(share, "id"), *expiry ? "until " : "",
              expiry);
}

static bool add_share(Client *client, const Options *options, Error *err) {
    json_t *request = json_pack("{so so}", "user", json_text(slice_of(options->words.items[1])),
                                "access", json_text_or_null(options->access));
    OWNED(json_t) member = client_json(
        client, client_session_path(client, options->words.items[0], "members"), request, err);
    if (member) {
        show_member(member);
    }
    return member != NULL;
}

static bool list_shares(Client *client, const Options *options, Error *err) {
    return client_each(client, client_session_path(client, options->words.items[0], "members"),
                       "members", show_member, err) &&
           (client_each(client, client_session_path(client, options->words.items[0], "shares"),
                        "shares", show_link, err) ||
            error_is(err, "forbidden"));
}

static bool remove_share(Client *client, const Options *options, Error *err) {
    bool is_link = slice_starts_with(slice_of(options->words.items[1]), S("shr_"));
    const char *path =
        client_session_path(client, options->words.items[0], is_link ? "shares/" : "members/");
    OWNED(json_t) done = client_at(client, "DELETE", path, options->words.items[1], NULL, err);
    return done != NULL;
}

bool command_share(Invocation *invocation, Error *err) {
    static const Subcommand FORMS[] = {{"link", 1, make_link},
                                       {"add", 2, add_share},
                                       {"list", 1, list_shares},
                                       {"remove", 2, remove_share}};
    return subcommand_run(invocation, FORMS, COUNT_OF(FORMS),
                          "link SESSION, add SESSION USER, list SESSION or remove SESSION ID", err);
}

static bool print_link(Invocation *invocation, Error *err) {
    const Options *options = &invocation->options;
    OWNED(json_t) request = json_pack("{so}", "user", json_text_or_null(options->user));
    SCOPED(Client) client = {0};
    if (!add_expiry(request, options, err) || !invocation_load(invocation, err)) {
        return false;
    }
    const Settings *settings = &invocation->settings;
    if (!*settings->url && !*client_env_get(settings->data_dir, "OUTBOARD_URL", &client.arena)) {
        return fail(err, ERR_UNAVAILABLE,
                    "start `outboard up` first, or name one elsewhere: `outboard login URL`");
    }
    OWNED(json_t) link = client_open(&client, settings, NULL, err)
                             ? client_json(&client, "/v1/sign-in-links", STEAL(request), err)
                             : NULL;
    if (link) {
        show_line(PLAIN, "%s", json_text_at(link, "url"));
    }
    return link != NULL;
}

/* The key never comes from an argument, which others could read. */
static const char *read_key(const char *url, Arena *arena, Error *err) {
    SCOPED(Buf) text = {.limit = KIB};
    bool typed = isatty(STDIN_FILENO);
    if (typed) {
        complain("make a key in the settings at %s, or ask an admin for one", url);
    }
    if (!(typed ? input_ask_secret("Key: ", &text, err) : input_read("-", &text, err))) {
        return NULL;
    }
    Slice key = config_clean(buf_slice(&text));
    if (!key.len || !slice_is_word(key, "_-")) {
        return fail_null(err, ERR_USAGE, "standard input must have an API key, and nothing else");
    }
    return arena_text(arena, key);
}

static bool save_login(Settings *settings, Slice typed, Error *err) {
    Arena *arena = &settings->arena;
    while (slice_take_suffix(&typed, S("/"))) {
    }
    const char *scheme = slice_contains(typed, S("://")) ? "" : "https://";
    settings->url = arena_printf(arena, "%s%.*s", scheme, SLICE_ARG(typed));
    SCOPED(Client) client = {0};
    OWNED(json_t) me = (settings->token = read_key(settings->url, arena, err)) &&
                               client_open(&client, settings, NULL, err)
                           ? client_json(&client, "/v1/me", NULL, err)
                           : NULL;
    if (!me || !saved_login_write(settings->url, settings->token, err)) {
        return false;
    }
    show_line(GOOD, "Commands now go to %s, as %s (%s).", url_without_login(settings->url, arena),
              json_text_at(me, "name"), json_text_at(me, "acts_as"));
    show_line(FAINT, "The key is in %s; `outboard logout` removes it.", saved_login_path(arena));
    return true;
}

bool command_login(Invocation *invocation, Error *err) {
    const Options *options = &invocation->options;
    if (options->words.count == 0) {
        return print_link(invocation, err);
    }
    if (options->words.count > 1 || options->user || options->expires || options->data_dir) {
        return fail(err, ERR_USAGE, "a URL goes with no other argument");
    }
    return save_login(&invocation->settings, slice_of(options->words.items[0]), err);
}

bool command_logout(Invocation *invocation, Error *err) {
    const char *path = saved_login_path(&invocation->settings.arena);
    bool saved = path_stat(path, NULL);
    if (saved && !path_remove(path, err)) {
        return false;
    }
    show_line(PLAIN, saved ? "The key is forgotten here; it works elsewhere until it is revoked."
                           : "No key is saved.");
    return true;
}
