/* `outboard network`: the hosts that sandboxes may reach once a model has acted. */
#include "services/cli/people.h"
#include "services/cli/render.h"

#define RULES "/v1/network-rules"

static void show_rule(const json_t *rule) {
    const char *repo = json_text_at(rule, "repo");
    show_line(PLAIN, "%s  %-32s  %s", json_text_at(rule, "id"), json_text_at(rule, "host"),
              *repo ? repo : "everybody");
}

static bool list(Client *client, const Options *options, const char *const *words, Error *err) {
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

static bool delete_one(Client *client, const Options *options, const char *const *words,
                       Error *err) {
    OWNED(json_t) done = client_at(client, "DELETE", RULES "/", words[0], NULL, err);
    return done != NULL;
}

bool command_network(Invocation *invocation, Error *err) {
    static const Subcommand FORMS[] = {
        {"list", 0, list}, {"allow", 1, allow}, {"delete", 1, delete_one}};
    return subcommand_run(invocation, FORMS, COUNT_OF(FORMS), "list, allow HOST or delete ID", err);
}
