/* The commands for sessions that are there already. */
#include "proto/messages/forge_runs.h"
#include "proto/messages/git_jobs.h"
#include "proto/session/inputs.h"
#include "services/cli/checkout.h"
#include "services/cli/people.h"
#include "services/cli/render.h"
#include "services/cli/turn.h"
#include "services/shared/repo.h"

#include <string.h>
#include <time.h>
#include <unistd.h>

#define LISTED_MAX 200
#define ROW_FORMAT "%-24s  %-16s  %-11s %-*s  %s%s%s"

static const char *repo_of(const json_t *session) {
    return json_is_string(json_at(session, "repo")) ? json_text_at(session, "repo") : "-";
}

/* On a terminal, with a heading and in local time. */
static void show_sessions(const json_t *sessions) {
    bool for_person = isatty(STDOUT_FILENO);
    int width = (int)strlen("REPO");
    for (size_t i = 0; i < json_array_size(sessions); i++) {
        width = (int)max_size((size_t)width, strlen(repo_of(json_array_get(sessions, i))));
    }
    if (for_person && json_array_size(sessions)) {
        show_line(FAINT, ROW_FORMAT, "SESSION", "UPDATED", "SANDBOX", width, "REPO", "TITLE", "",
                  "");
    } else if (for_person) {
        show_line(FAINT, "There are none. `outboard run PROMPT` makes one.");
    }
    for (size_t i = 0; i < json_array_size(sessions); i++) {
        const json_t *session = json_array_get(sessions, i);
        const char *pull =
            json_text_at(json_array_get(json_at(session, "pull_requests"), 0), "url");
        struct tm parts = {0};
        strptime(json_text_at(session, "updated_at"), "%Y-%m-%dT%H:%M", &parts);
        time_t moment = timegm(&parts);
        char updated[sizeof "2000-01-01 00:00"] = "";
        (void)strftime(updated, sizeof updated, "%Y-%m-%d %H:%M",
                       for_person ? localtime_r(&moment, &parts) : &parts);
        show_line(PLAIN, ROW_FORMAT, json_text_at(session, "id"), updated,
                  json_text_at(session, "sandbox.state"), width, repo_of(session),
                  json_text_at(session, "title"), *pull ? "  " : "", pull);
    }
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
    for (size_t i = 0; options->json && i < json_array_size(sessions); i++) {
        render_json(json_array_get(sessions, i));
    }
    if (page && !options->json) {
        show_sessions(sessions);
    }
    if (json_is_string(json_at(page, "next_cursor"))) {
        complain("these are the newest %d", LISTED_MAX);
    }
    return page != NULL;
}

/* A run that only tended the session, as waking it for a shell does, has nothing to show. */
static bool is_chore(const json_t *run) {
    return strings_have(STRINGS(WORKFLOW_AMEND, WORKFLOW_ARCHIVE, WORKFLOW_CONFIGURE, WORKFLOW_DIFF,
                                WORKFLOW_HIBERNATE, WORKFLOW_POLICY, WORKFLOW_PULL_REQUESTS,
                                WORKFLOW_REWIND, WORKFLOW_SNAPSHOT, WORKFLOW_WAKE),
                        json_text_at(run, "kind"));
}

/* Of runs that are listed newest first: the oldest unfinished, or else the last that is no chore.
 */
static const json_t *choose_run(const json_t *runs) {
    const json_t *unfinished = NULL;
    const json_t *last = json_array_get(runs, 0);
    for (size_t i = 0; i < json_array_size(runs); i++) {
        const json_t *run = json_array_get(runs, i);
        unfinished = json_is_null(json_at(run, "finished_at")) ? run : unfinished;
        last = is_chore(last) && !is_chore(run) ? run : last;
    }
    return unfinished ? unfinished : last;
}

/* The run that `id` is, or the one chosen from the session that it is. */
static json_t *run_meant(Client *client, const char *id, Error *err) {
    if (!slice_starts_with(slice_of(id), S("ses_"))) {
        return client_at(client, NULL, "/v1/runs/", id, NULL, err);
    }
    OWNED(json_t) page = client_json(
        client, arena_printf(&client->arena, "/v1/sessions/%s/runs?limit=100", id), NULL, err);
    const json_t *chosen = choose_run(json_at(page, "runs"));
    if (!chosen) {
        if (page) {
            fail(err, ERR_NOT_FOUND, "the session has had no run");
        }
        return NULL;
    }
    OWNED(json_t) run = client_at(client, NULL, "/v1/runs/", json_text_at(chosen, "id"), NULL, err);
    const char *joined = turn_joined(run, &client->arena);
    return joined ? client_at(client, NULL, "/v1/runs/", joined, NULL, err) : STEAL(run);
}

bool command_attach(Invocation *invocation, Error *err) {
    SCOPED(Client) client = {.prints_json = invocation->options.json != NULL,
                             .data_dir = invocation->options.data_dir};
    OWNED(json_t) run = client_open_for_id(&client, invocation, err)
                            ? run_meant(&client, invocation->options.words.items[0], err)
                            : NULL;
    return run &&
           turn_follow(&client, json_text_at(run, "session_id"), 0, json_text_at(run, "id"), err);
}

bool command_cancel(Invocation *invocation, Error *err) {
    SCOPED(Client) client = {0};
    OWNED(json_t) run = client_open_for_id(&client, invocation, err)
                            ? run_meant(&client, invocation->options.words.items[0], err)
                            : NULL;
    OWNED(json_t) ended = run ? client_cancel(&client, json_text_at(run, "id"), err) : NULL;
    if (ended && invocation->options.json) {
        render_json(ended);
    } else if (ended) {
        show_line(PLAIN, "%s: %s", json_text_at(ended, "id"), json_text_at(ended, "status"));
    }
    return ended != NULL;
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
    OWNED(json_t) accepted =
        client_json(&client, path,
                    json_pack("{sO sb ss*}", "id", json_at(question, "id"), "approve",
                              !options->reject, "scope", options->scope),
                    err);
    if (accepted && options->json) {
        render_json(question);
    } else if (accepted) {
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

/* Once its base has moved, a session's patch no longer holds what the earlier ones did. */
static const char *source_of_patch(Client *client, const char *id, Error *err) {
    OWNED(json_t) session = client_at(client, NULL, "/v1/sessions/", id, NULL, err);
    Slice base = json_slice_at(session, "base_commit");
    return session ? arena_printf(&client->arena, "%s-%s", id,
                                  object_id_valid(base) ? base.data : "none")
                   : NULL;
}

bool command_apply(Invocation *invocation, Error *err) {
    SCOPED(Client) client = {0};
    SCOPED(Buf) patch = {.limit = PATCH_MAX_BYTES};
    OwnCheckout here = own_checkout(&client.arena);
    if (!here.top) {
        return fail(err, ERR_USAGE, "this folder is not in a git checkout");
    }
    if (!client_open_for_id(&client, invocation, err)) {
        return false;
    }
    const char *id = invocation->options.words.items[0];
    if (!client_diff(&client, id, gather, &patch, err)) {
        return false;
    }
    if (slice_starts_with(buf_slice(&patch), S("diff --git a/" REDACTED_PATCH_FILE))) {
        return fail(err, ERR_INVALID,
                    "this diff holds a secret's value, so only those who may prompt the session "
                    "can apply it");
    }
    const char *source = source_of_patch(&client, id, err);
    Replaced earlier = {0};
    bool applied = source && own_checkout_apply(&here, source, buf_slice(&patch), &client.arena,
                                                &earlier, err);
    if (earlier.taken_back) {
        show_line(PLAIN, "Took back the patch that was last applied from this session");
    }
    EACH (path, earlier.left_in) {
        complain("%s has been changed since the last patch, which could not be taken out of it",
                 *path);
    }
    if (applied) {
        show_line(PLAIN, patch.len ? "Applied; `git status` shows the changes"
                                   : "The session has changed nothing");
    }
    return applied;
}
