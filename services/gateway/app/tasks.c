#include "services/gateway/app/tasks.h"

#include "services/gateway/app/redaction.h"
#include "services/gateway/app/runs.h"
#include "services/gateway/auth/access.h"
#include "services/gateway/store/logs.h"
#include "services/gateway/store/threads.h"
#include "services/shared/repo.h"

#define TITLE_FROM_PROMPT_BYTES 100

static bool holds_the_same(Checkouts asked, const SessionState *held) {
    size_t matches = 0;
    EACH (checkout, held->checkouts) {
        const Checkout *twin = checkouts_at(asked, checkout->path);
        bool same = twin && text_equal(twin->repo, checkout->repo) &&
                    (!*twin->base || text_equal(twin->base, checkout->base)) &&
                    (text_empty(twin->asked_commit) ||
                     text_equal(twin->asked_commit, checkout->asked_commit));
        if (!same && !checkout->submodule) {
            return false;
        }
        matches += same;
    }
    return matches == asked.count;
}

/* Steals both values. What somebody has changed since the session was made stands. */
static bool check_same_setting(Context *ctx, const char *session, const char *field, json_t *asked,
                               json_t *held) {
    bool same = json_equal(asked, held);
    json_decref(asked);
    json_decref(held);
    if (same) {
        return true;
    }
    const char *type = arena_printf(ctx->arena, "%s.changed", field);
    const char *change = NULL;
    if (!event_select_last(ctx->db, session, type, &change)) {
        return false;
    }
    if (*change) {
        return true;
    }
    ctx->field = field;
    return fail(ctx->err, ERR_CONFLICT,
                "session %s has that name, with another `%s`; change the session's, or "
                "archive it to free the name",
                session, field);
}

/* A named sandbox keeps its settings, so whoever asks to confine it must not believe that it is. */
static bool check_same_sandbox(Context *ctx, const Task *task, const SessionState *held) {
    const SessionOptions *asked = &task->options;
    if (!holds_the_same(asked->checkouts, held)) {
        ctx->field = "name";
        return fail(
            ctx->err, ERR_CONFLICT,
            "session %s has that name, with other repositories; archive it to free the name",
            task->session);
    }
    if (task->sets_network &&
        !check_same_setting(ctx, task->session, "network", network_policy_json(&asked->network),
                            network_policy_json(&held->network))) {
        return false;
    }
    return !asked->policy ||
           check_same_setting(ctx, task->session, "policy", session_policy_json(asked->policy),
                              session_policy_json(&held->policy));
}

static bool check_pushes(Context *ctx, const Task *task, const SessionState *state) {
    if (text_equal(task->kind, TASK_UPDATE_PR) && !session_pushes(state)) {
        return refuse(ctx, task->session ? "session_id" : "snapshot",
                      "is of a session that does not push, so it has no pull request to update");
    }
    return true;
}

static bool plan_session(Context *ctx, Task *task, SessionPlan *plan) {
    SessionOptions *options = &task->options;
    if (text_equal(task->kind, TASK_RUN_COMMAND) && options->name) {
        return refuse(ctx, "name", "is none of your sandboxes'");
    }
    if (text_equal(task->kind, TASK_CODING_AGENT) && !options->publish) {
        Checkout *root = options->checkouts.items;
        root->remote.direct = *root->repo && !*root->base && !*root->asked_commit &&
                              repo_takes_direct_pushes(root->repo, ctx->gateway->settings);
        options->publish = PUBLISH_MODE_PR;
    }
    options->submodules = options->submodules ? options->submodules : SUBMODULES_LATEST;
    return session_plan(ctx, options, plan) && check_pushes(ctx, task, &plan->state);
}

/* Finds the task's session and loads it into `stored`, or else plans one. */
static bool find_session(Context *ctx, Task *task, StoredSession *stored, SessionPlan *plan) {
    const char *name = task->options.name;
    if (name && !session_select_named(ctx->db, ctx->caller.user, name, &task->session)) {
        return false;
    }
    if (!task->session) {
        return plan_session(ctx, task, plan);
    }
    if (!access_session(ctx, task->session, MAY_PROMPT) ||
        !session_load(ctx, task->session, stored)) {
        ctx->field = name ? "name" : "session_id";
        return false;
    }
    if (text_equal(task->kind, TASK_SETUP_SANDBOX)) {
        return check_same_sandbox(ctx, task, stored->state);
    }
    return check_pushes(ctx, task, stored->state);
}

bool task_check(Context *ctx, Task *task, Slice payload) {
    StoredSession stored;
    SessionPlan plan = {0};
    if (!find_session(ctx, task, &stored, &plan)) {
        return false;
    }
    Slice redacted = payload;
    if (!redact_text(ctx, (SecretScope){task->session, &plan.state}, &redacted, NULL)) {
        return false;
    }
    if (!slice_equal(redacted, payload)) {
        return fail_for(ctx, CAUSE_ARGUMENT, ERR_INVALID, "holds a secret's value; use its $NAME");
    }
    return true;
}

/* A task may find new submodules, which are held to what can be used now. */
static bool renew_access(Context *ctx, const StoredSession *stored, TaskInput *input) {
    SessionState state = *stored->state;
    /* A webhook has given these sessions less than their owner holds. */
    if (state.untrusted || text_equal(stored->owner, WEBHOOK_USER)) {
        return true;
    }
    if (!access_record_common_repos(ctx, stored->owner, &state)) {
        return false;
    }
    input->sets_reach = true;
    input->repo_patterns = state.repo_patterns;
    input->forge_login = state.forge_login;
    return true;
}

bool task_start(Context *ctx, const Creation *run, Task *task, const char **session) {
    TaskInput *input = &task->input;
    StoredSession stored = {0};
    SessionPlan plan;
    if (!find_session(ctx, task, &stored, &plan)) {
        return false;
    }
    *session = task->session;
    bool ready = stored.state ? renew_access(ctx, &stored, input)
                              : session_store_for_run(ctx, run, &plan, session);
    SecretScope scope = {*session};
    if (!ready || !redact_string(ctx, scope, &input->command, &input->typed) ||
        !redact_text(ctx, scope, &input->prompt, NULL) ||
        !redact_text(ctx, scope, &input->asked, NULL)) {
        return false;
    }
    input->by = ctx->caller.user;
    Slice title = slice_first_line(input->command ? slice_of(input->command) : input->prompt);
    return run_start(ctx, run,
                     &(NewRun){*session, task->kind, &WIRE_TASK_INPUT, input,
                               arena_text(ctx->arena, utf8_head(title, TITLE_FROM_PROMPT_BYTES))});
}
