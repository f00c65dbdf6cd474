#include "services/cli/turn.h"

#include "common/base/yaml.h"
#include "common/io/file.h"
#include "proto/messages/forge_runs.h"
#include "proto/messages/tasks.h"
#include "proto/session/inputs.h"
#include "proto/session/turn.h"
#include "services/cli/invocation.h"
#include "services/cli/questions.h"
#include "services/cli/render.h"
#include "services/cli/terminal.h"

#include <string.h>

#define TICK_MS 100

typedef struct {
    const char *run;
    int64_t seq;
    bool as_json;
    bool may_leave; /* The run would go on without this command. */
    Buf speaker;    /* This child takes a task's turn. */
    Renderer renderer;
    Questioner questioner;
    Arena arena;
    json_t *ending;       /* This is the data of run.finished. */
    const char *activity; /* The terminal shows it while nothing else comes. */
    int64_t activity_since_ms;
} Follower;

static void follower_free(Follower *follower) {
    buf_free(&follower->speaker);
    renderer_free(&follower->renderer);
    questioner_free(&follower->questioner);
    json_decref(follower->ending);
    arena_free(&follower->arena);
}
DEFINE_SCOPED(Follower, follower_free)

static json_t *read_policy(const char *path, Error *err) {
    SCOPED(Buf) text = {.limit = MIB};
    json_t *policy = file_read(path, &text, err) ? yaml_settings(buf_slice(&text), err) : NULL;
    if (json_is_object(policy)) {
        return policy;
    }
    if (policy) {
        fail(err, ERR_INVALID, "must hold a mapping");
    }
    json_decref(policy);
    return error_wrap_null(err, "--policy");
}

static json_t *read_attempts(const char *option, Error *err) {
    int64_t count = 0;
    return option_count("--attempts", option, ATTEMPTS_MAX, &count, err) ? json_integer(count)
                                                                         : NULL;
}

/* Sets a member of the request, if its option was given. */
static bool add_option(json_t *request, const char *name, const char *option, OptionReader *read,
                       Error *err) {
    return !option || json_object_set_new(request, name, read(option, err)) == 0;
}

static json_t *create_session(Client *client, const Options *options, Error *err) {
    bool sets_review = options->review || options->no_review;
    OWNED(json_t) request =
        json_pack("{so* so* so* so* so* so* so* so* so* so*}", "bundle",
                  option_json(options->bundle), "check", option_json(options->check), "repo",
                  option_json(options->repo), "base", option_json(options->base), "model",
                  option_json(options->model), "effort", option_json(options->effort), "publish",
                  option_json(options->publish), "draft", options->draft ? json_true() : NULL,
                  "review", sets_review ? json_boolean(options->review) : NULL, "review_model",
                  option_json(options->review_model));
    if (!add_option(request, "policy", options->policy, read_policy, err) ||
        !add_option(request, "network", options->network, option_network, err) ||
        !add_option(request, "budget", options->budget, option_budget, err)) {
        return NULL;
    }
    return client_json(client, "/v1/sessions", STEAL(request), err);
}

json_t *turn_session(Client *client, const Options *options, Error *err) {
    if (!options->session) {
        return create_session(client, options, err);
    }
    if (!slice_is_word(slice_of(options->session), "_")) {
        return fail_null(err, ERR_INVALID, "%s is not a session's id", options->session);
    }
    return client_json(client, arena_printf(&client->arena, "/v1/sessions/%s", options->session),
                       NULL, err);
}

static void set_activity(Follower *follower, const char *activity) {
    if (activity && activity != follower->activity) {
        follower->activity = activity;
        follower->activity_since_ms = clock_monotonic_ms();
    }
}

static void tick(void *arg) {
    Follower *follower = arg;
    while (fiber_sleep(TICK_MS, IGNORE_ERROR)) {
        if (!questioner_poll(&follower->questioner)) {
            show_activity(follower->activity, clock_monotonic_ms() - follower->activity_since_ms);
        }
    }
}

static void show_event(Follower *follower, const json_t *event) {
    const char *type = json_text_at(event, "type");
    const char *run = json_text_at(event, "run_id");
    json_t *data = json_at(event, "data");
    if (text_equal(type, "message.user")) {
        buf_set(&follower->speaker, slice_of(run));
    }
    set_activity(follower, render_activity(type));
    if (follower->as_json) {
        render_json(event);
        return;
    }
    if (questioner_hear(&follower->questioner, type, data)) {
        return;
    }
    if (text_equal(run, follower->run) || text_equal(run, buf_text(&follower->speaker))) {
        render_event(&follower->renderer, type, data);
    } else {
        render_child_event(&follower->renderer, type, data);
    }
}

const char *turn_joined(const json_t *finished, Arena *arena) {
    Slice turn = json_slice_at(finished, "result.joined_run_id");
    return turn.len ? arena_text(arena, slice_split(&turn, '-')) : NULL;
}

/* Says whether there is no more to follow. */
static bool take_ending(Follower *follower, json_t *ending) {
    const char *joined = turn_joined(ending, &follower->arena);
    if (joined) {
        follower->run = joined;
        buf_set(&follower->speaker, json_slice_at(ending, "result.joined_run_id"));
    } else {
        follower->ending = json_incref(ending);
    }
    return !joined;
}

static bool on_event(void *arg, json_t *event, Error *err) {
    Follower *follower = arg;
    Slice below = json_slice_at(event, "run_id");
    if (!slice_take_prefix(&below, slice_of(follower->run)) ||
        (below.len && !slice_starts_with(below, S("-")))) {
        return true;
    }
    show_event(follower, event);
    if (!below.len && text_equal(json_text_at(event, "type"), "run.finished") &&
        take_ending(follower, json_at(event, "data"))) {
        return fail(err, ERR_CLOSED, "the run has finished");
    }
    if (follower->may_leave && output_is_closed()) {
        return fail(err, ERR_CLOSED, "nobody reads on");
    }
    return true;
}

static void on_reconnecting(void *follower) {
    set_activity(follower, "Connecting again");
}

static bool interrupt(Client *client, const char *run, Error *err) {
    if (!client->local.own) {
        const char *where = client_where(client);
        return fail(err, ERR_CANCELLED,
                    "the run goes on; watch it with `outboard attach %s%s`, or stop it with "
                    "`outboard cancel %s%s`",
                    run, where, run, where);
    }
    SCOPED(Shield) shield = fiber_shield();
    OWNED(json_t) ended = client_cancel(client, run, err);
    if (ended) {
        return fail(err, ERR_CANCELLED, "the run was cancelled");
    }
    return false;
}

const char *turn_send(Client *client, const char *session, Slice prompt, const Options *options,
                      Error *err) {
    /* A new session has been given its model already. */
    const Options *turn = options->session ? options : &(Options){0};
    OWNED(json_t) request = json_pack(
        "{so so* so* so* so* so*}", "text", json_text(prompt), "model", option_json(turn->model),
        "effort", option_json(turn->effort), "steer", options->steer ? json_true() : NULL, "plan",
        options->plan ? json_true() : NULL, "models", list_json(options->models));
    if (!add_option(request, "budget", turn->budget, option_budget, err) ||
        !add_option(request, "attempts", options->attempts, read_attempts, err)) {
        return NULL;
    }
    return client_start(client, client_session_path(client, session, "messages"), STEAL(request),
                        err);
}

bool turn_follow(Client *client, const char *session, int64_t after, const char *run, Error *err) {
    SCOPED(Follower) follower = {run, after, client->prints_json, !client->local.own,
                                 .questioner = {client}};
    FiberGroup ticking = {0};
    set_activity(&follower, "Queued");
    if (!client->prints_json && terminal_is_live()) {
        group_spawn(&ticking, tick, &follower);
    }
    client_watch(client, session,
                 &(EventWatch){&follower.seq, on_event, &follower, on_reconnecting}, err);
    group_stop(&ticking);
    clear_activity();
    if (!follower.ending) {
        return (fiber_cancelled() || (follower.may_leave && output_is_closed())) &&
               interrupt(client, follower.run, err);
    }
    return run_succeeded(follower.ending, err);
}

bool run_takes_turn(const json_t *run) {
    return strings_have(STRINGS(WORKFLOW_AGENT, WORKFLOW_OUTSIDE, TASK_CODING_AGENT, TASK_UPDATE_PR,
                                WORKFLOW_FORGE_TASK),
                        json_text_at(run, "kind"));
}

/*
 * Returns the run that last began a turn, or joined one. That is not always the newest, since a
 * message that steers or answers overtakes those that are queued.
 */
static const char *last_turn_of(Client *client, const char *session, Error *err) {
    OWNED(json_t) page =
        client_json(client, client_session_path(client, session, "runs?limit=200"), NULL, err);
    const json_t *last = NULL;
    JSON_EACH (run, json_at(page, "runs")) {
        if (run_takes_turn(run) &&
            strcmp(json_text_at(run, "started_at"), json_text_at(last, "started_at")) > 0) {
            last = run;
        }
    }
    if (last) {
        return arena_text(&client->arena, json_slice_at(last, "id"));
    }
    return page ? fail_null(err, ERR_NOT_FOUND, "the session has had no turn") : NULL;
}

const char *turn_retry(Client *client, const char *id, const char **session, Error *err) {
    id = slice_starts_with(slice_of(id), S("ses_")) ? last_turn_of(client, id, err) : id;
    OWNED(json_t) run = id ? client_at(client, NULL, "/v1/runs/", id, NULL, err) : NULL;
    if (!run) {
        return NULL;
    }
    if (session) {
        *session = arena_text(&client->arena, json_slice_at(run, "session_id"));
    }
    const char *joined = turn_joined(run, &client->arena);
    const char *path = arena_printf(&client->arena, "/v1/runs/%s/retry", joined ? joined : id);
    return client_start(client, path, json_object(), err);
}
