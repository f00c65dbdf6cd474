/* The command for the notes that sessions are given about a repository. */
#include "common/crypto/encoding.h"
#include "services/cli/commands/commands.h"
#include "services/cli/render.h"

#define MEMORIES "/v1/memories"

static void show_memory(const json_t *memory) {
    show_line(FAINT, "%s  %s  %s", json_text_at(memory, "id"), json_text_at(memory, "status"),
              json_text_at(memory, "repo"));
    show_line(PLAIN, "  %s", json_text_at(memory, "text"));
}

static bool list(Client *client, const Options *options, Error *err) {
    const char *path = MEMORIES;
    if (options->repo) {
        const char *repo = repo_as_sent(slice_of(options->repo), &client->arena);
        path = arena_printf(&client->arena, MEMORIES "?repo=%s", url_escape(repo, &client->arena));
    }
    return client_each(client, path, "memories", show_memory, err);
}

static bool add(Client *client, const Options *options, Error *err) {
    if (!options->repo) {
        return fail(err, ERR_USAGE, "say which repository it is about, with --repo");
    }
    const char *repo = repo_as_sent(slice_of(options->repo), &client->arena);
    json_t *request = json_pack("{so so}", "repo", json_text(slice_of(repo)), "text",
                                json_text(slice_of(options->words.items[0])));
    return show_reply(client, client_json(client, MEMORIES, request, err), show_memory);
}

static bool accept_proposal(Client *client, const Options *options, Error *err) {
    const char *id = url_escape(options->words.items[0], &client->arena);
    const char *path = arena_printf(&client->arena, MEMORIES "/%s/accept", id);
    return show_reply(client, client_json(client, path, json_object(), err), show_memory);
}

bool command_memory(Invocation *invocation, Error *err) {
    static const Subcommand FORMS[] = {{"list", 0, list},
                                       {"add", 1, add},
                                       {"accept", 1, accept_proposal},
                                       {"delete", 1, .path = MEMORIES "/"}};
    return subcommand_run(invocation, FORMS, COUNT_OF(FORMS),
                          "list, add TEXT, accept ID or delete ID", err);
}
