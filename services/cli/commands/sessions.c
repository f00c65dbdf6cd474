/* The commands for sessions that are there already. */
#include "proto/git_jobs.h"
#include "services/cli/checkout.h"
#include "services/cli/people.h"
#include "services/cli/render.h"
#include "services/cli/turn.h"

#define LISTED_MAX 200

static void show_session(const json_t *session) {
    const json_t *pull = json_array_get(json_at(session, "pull_requests"), 0);
    show_line(PLAIN, "%s  %.10s %.5s  %-11s %s  %s  %s", json_text_at(session, "id"),
              json_text_at(session, "updated_at"),
              slice_skip(json_slice_at(session, "updated_at"), sizeof "2000-01-01").data,
              json_text_at(session, "sandbox.state"),
              json_is_string(json_at(session, "repo")) ? json_text_at(session, "repo") : "-",
              json_text_at(session, "title"), json_text_at(pull, "url"));
}

bool command_ls(Invocation *invocation, Error *err) {
    const Options *options = &invocation->options;
    SCOPED(Client) client = {0};
    if (!invocation_load(invocation, err) ||
        !client_open(&client, &invocation->settings, NULL, err)) {
        return false;
    }
    const char *path = arena_printf(&client.arena, "/v1/sessions?limit=%d&archived=%s", LISTED_MAX,
                                    options->archived ? "true" : "false");
    OWNED(json_t) page = client_json(&client, path, NULL, err);
    const json_t *sessions = json_at(page, "sessions");
    for (size_t i = 0; i < json_array_size(sessions); i++) {
        (options->json ? render_json : show_session)(json_array_get(sessions, i));
    }
    if (json_is_string(json_at(page, "next_cursor"))) {
        complain("these are the newest %d", LISTED_MAX);
    }
    return page != NULL;
}

/* The first word, if it is a run; else its session's oldest unfinished run, or its last. */
static json_t *run_meant(Client *client, const char *id, Error *err) {
    if (slice_starts_with(slice_of(id), S("ses_"))) {
        OWNED(json_t) page = client_json(
            client, arena_printf(&client->arena, "/v1/sessions/%s/runs?limit=100", id), NULL, err);
        const json_t *runs = json_at(page, "runs");
        const json_t *chosen = json_array_get(runs, 0);
        if (!chosen) {
            if (page) {
                fail(err, ERR_NOT_FOUND, "the session has had no run");
            }
            return NULL;
        }
        for (size_t i = 0; i < json_array_size(runs); i++) {
            const json_t *run = json_array_get(runs, i);
            chosen = json_is_null(json_at(run, "finished_at")) ? run : chosen;
        }
        id = arena_text(&client->arena, json_slice_at(chosen, "id"));
    }
    return client_at(client, NULL, "/v1/runs/", id, NULL, err);
}

bool command_attach(Invocation *invocation, Error *err) {
    SCOPED(Client) client = {.prints_json = invocation->options.json != NULL};
    OWNED(json_t) run = client_open_for_id(&client, invocation, err)
                            ? run_meant(&client, invocation->options.words.items[0], err)
                            : NULL;
    return run &&
           turn_follow(&client, json_text_at(run, "session_id"), 0, json_text_at(run, "id"), err);
}

/* With several open, the person must say which they have read. */
bool command_approve(Invocation *invocation, Error *err) {
    const Options *options = &invocation->options;
    SCOPED(Client) client = {0};
    OWNED(json_t) run = client_open_for_id(&client, invocation, err)
                            ? run_meant(&client, options->words.items[0], err)
                            : NULL;
    if (!run) {
        return false;
    }
    const json_t *open = json_at(run, "waiting_on");
    const json_t *question = json_array_get(open, 0);
    if (json_array_size(open) != 1 || !text_equal(json_text_at(question, "expects"), "approve")) {
        return fail(err, ERR_INVALID,
                    "it is not waiting for just one approval; see `outboard answer %s`",
                    json_text_at(run, "id"));
    }
    const char *path = arena_printf(&client.arena, "/v1/runs/%s/answer", json_text_at(run, "id"));
    OWNED(json_t) accepted = client_json(
        &client, path,
        json_pack("{sO sb}", "id", json_at(question, "id"), "approve", !options->reject), err);
    if (accepted) {
        render_subject(question);
        show_line(options->reject ? BAD : GOOD, options->reject ? "Rejected" : "Approved");
    }
    return accepted != NULL;
}

static bool gather(void *arg, Slice bytes, Error *err) {
    Buf *patch = arg;
    buf_add(patch, bytes);
    return !patch->overflowed || fail(err, ERR_TOO_LARGE, "the patch is too large");
}

bool command_apply(Invocation *invocation, Error *err) {
    SCOPED(Client) client = {0};
    SCOPED(Buf) patch = {.limit = PATCH_MAX_BYTES};
    OwnCheckout here = own_checkout(&client.arena);
    if (!here.top) {
        return fail(err, ERR_USAGE, "this folder is not in a git checkout");
    }
    if (!client_open_for_id(&client, invocation, err) ||
        !client_diff(&client, invocation->options.words.items[0], gather, &patch, err) ||
        (patch.len && !own_checkout_apply(&here, buf_slice(&patch), err))) {
        return false;
    }
    show_line(PLAIN, patch.len ? "Applied; `git status` shows the changes"
                               : "The session has changed nothing");
    return true;
}
