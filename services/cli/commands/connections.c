/* The commands that say what sessions may connect to: MCP servers and hosts. */
#include "common/crypto/encoding.h"
#include "services/cli/commands/commands.h"
#include "services/cli/render.h"

#define SERVERS "/v1/mcp-servers"
#define HEADERS_MAX_BYTES (128 * KIB)
#define RULES "/v1/network-rules"

static bool read_headers(const char *path, json_t *headers, Error *err) {
    SCOPED(Buf) text = {0};
    if (!input_read_text(path, HEADERS_MAX_BYTES, &text, err)) {
        return false;
    }
    Slice rest = buf_slice(&text);
    for (int number = 1; rest.len; number++) {
        Slice value = slice_trim(slice_split(&rest, '\n'));
        if (!value.len || slice_starts_with(value, S("#"))) {
            continue;
        }
        Slice name = slice_trim(slice_split(&value, ':'));
        if (!value.len) {
            return fail(err, ERR_INVALID,
                        "line %d of %s must be a header, as in "
                        "`Authorization: Bearer TOKEN`",
                        number, path);
        }
        json_object_setn_new(headers, name.data, name.len, json_text(value));
    }
    return true;
}

static void show_server(const json_t *server) {
    SCOPED(Buf) details = {0};
    EACH (field, STRINGS("headers", "tools")) {
        const json_t *list = json_at(server, *field);
        for (size_t i = 0; i < json_array_size(list); i++) {
            buf_printf(&details, i ? "," : "  %s: ", *field);
            buf_add(&details, json_slice_at(json_array_get(list, i), ""));
        }
    }
    show_line(PLAIN, "%-24s  %s%s%s", json_text_at(server, "name"), json_text_at(server, "origin"),
              json_text_at(server, "fault"), buf_text(&details));
}

static bool show_tools(Client *client, const Options *options, const char *const *words,
                       Error *err) {
    SCOPED(Buf) path = {0};
    buf_add_text(&path, SERVERS "/");
    percent_encode(&path, slice_of(words[0]));
    buf_add_text(&path, "/tools");
    OWNED(json_t) listing = client_json(client, buf_text(&path), NULL, err);
    for (size_t i = 0; i < json_array_size(json_at(listing, "tools")); i++) {
        const json_t *tool = json_array_get(json_at(listing, "tools"), i);
        const char *skipped = json_text_at(tool, "skipped");
        show_line(*skipped ? FAINT : PLAIN, "%s%s%s%s", json_text_at(tool, "name"),
                  json_is_true(json_at(tool, "read_only")) ? "  read-only" : "",
                  *skipped ? "  skipped: " : "", skipped);
    }
    return listing != NULL;
}

static bool set_server(Client *client, const Options *options, const char *const *words,
                       Error *err) {
    OWNED(json_t) request = json_pack("{so s{} so*}", "url", json_text(slice_of(words[1])),
                                      "headers", "tools", options->tools ? json_array() : NULL);
    for (Slice rest = slice_of(options->tools); rest.len;) {
        json_array_append_new(json_at(request, "tools"), json_text(slice_split(&rest, ',')));
    }
    if (options->headers && !read_headers(options->headers, json_at(request, "headers"), err)) {
        return false;
    }
    OWNED(json_t) server = client_at(client, "PUT", SERVERS "/", words[0], STEAL(request), err);
    if (!server) {
        return false;
    }
    show_server(server);
    return show_tools(client, options, words, err) || error_wrap(err, "it is saved, but");
}

static bool list_servers(Client *client, const Options *options, const char *const *words,
                         Error *err) {
    return client_each(client, SERVERS, "mcp_servers", show_server, err);
}

static bool delete_server(Client *client, const Options *options, const char *const *words,
                          Error *err) {
    OWNED(json_t) done = client_at(client, "DELETE", SERVERS "/", words[0], NULL, err);
    return done != NULL;
}

bool command_mcp(Invocation *invocation, Error *err) {
    static const Subcommand FORMS[] = {{"set", 2, set_server},
                                       {"list", 0, list_servers},
                                       {"tools", 1, show_tools},
                                       {"delete", 1, delete_server}};
    return subcommand_run(invocation, FORMS, COUNT_OF(FORMS),
                          "set NAME URL, list, tools NAME or delete NAME", err);
}

static void show_rule(const json_t *rule) {
    const char *repo = json_text_at(rule, "repo");
    show_line(PLAIN, "%s  %-32s  %s", json_text_at(rule, "id"), json_text_at(rule, "host"),
              *repo ? repo : "everybody");
}

static bool list_rules(Client *client, const Options *options, const char *const *words,
                       Error *err) {
    return client_each(client, RULES, "rules", show_rule, err);
}

/* Waits until the sandbox has them, so that the user's next command can connect. */
static bool allow_for_session(Client *client, const char *session, json_t *request, Error *err) {
    OWNED(json_t) accepted =
        client_json(client, client_session_path(client, session, "network/hosts"), request, err);
    if (!accepted) {
        return false;
    }
    const char *id = json_text_at(accepted, "run_id");
    OWNED(json_t) run =
        client_json(client, arena_printf(&client->arena, "/v1/runs/%s?wait=60", id), NULL, err);
    if (!run) {
        return false;
    }
    const char *status = json_text_at(run, "status");
    if (!text_equal(status, "succeeded")) {
        const char *cause = json_text_at(run, "error.message");
        return fail(err, ERR_UNAVAILABLE, "%s: %s", id, *cause ? cause : status);
    }
    if (client->prints_json) {
        render_json(json_at(run, "result.network"));
    }
    return true;
}

static bool allow(Client *client, const Options *options, const char *const *words, Error *err) {
    if (!!options->session + !!options->repo + !!options->everybody != 1) {
        return fail(err, ERR_USAGE, "say for whom, with one of --session, --repo and --everybody");
    }
    json_t *request = json_pack("{s[]}", "hosts");
    for (Slice rest = slice_of(words[0]); rest.len;) {
        json_array_append_new(json_at(request, "hosts"), json_text(slice_split(&rest, ',')));
    }
    if (options->session) {
        return allow_for_session(client, options->session, request, err);
    }
    if (options->repo) {
        const char *repo = repo_as_sent(slice_of(options->repo), &client->arena);
        json_object_set_new(request, "repo", json_text(slice_of(repo)));
    }
    OWNED(json_t) reply = client_json(client, RULES, request, err);
    const json_t *rules = json_at(reply, "rules");
    for (size_t i = 0; i < json_array_size(rules); i++) {
        (options->json ? render_json : show_rule)(json_array_get(rules, i));
    }
    return reply != NULL;
}

static bool delete_rule(Client *client, const Options *options, const char *const *words,
                        Error *err) {
    OWNED(json_t) done = client_at(client, "DELETE", RULES "/", words[0], NULL, err);
    return done != NULL;
}

bool command_network(Invocation *invocation, Error *err) {
    static const Subcommand FORMS[] = {
        {"list", 0, list_rules}, {"allow", 1, allow}, {"delete", 1, delete_rule}};
    return subcommand_run(invocation, FORMS, COUNT_OF(FORMS), "list, allow HOST or delete ID", err);
}
