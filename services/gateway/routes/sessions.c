#include "proto/model_jobs.h"
#include "proto/repo.h"
#include "services/gateway/auth/access.h"
#include "services/gateway/routes/routes.h"
#include "services/gateway/routes/terms.h"

#define NAME_MAX_BYTES (4 * KIB)

static json_t *session_json(const StoredSession *session) {
    const SessionState *state = session->state;
    const Checkout *root = session_root(state);
    JsonMember sandbox[] = {
        {"state", json_string(*state->sandbox.state ? state->sandbox.state : "none")},
        {"id", json_text_or_null(state->sandbox.id)},
        {"provider", json_text_or_null(state->sandbox.provider)},
        {"image", json_text_or_null(state->sandbox.template.image)},
        {"seconds", json_integer(sandbox_seconds(&state->sandbox, clock_now_ms()))},
    };
    JsonMember members[] = {
        {"id", json_string(session->id)},
        {"owner", json_string(session->owner)},
        {"title", json_text_or_null(session->title)},
        {"repo", json_text_or_null(root->repo)},
        {"base", json_text_or_null(root->base)},
        {"base_commit", json_text_or_null(root->base_commit)},
        {"branch", json_text_or_null(state->branch)},
        {"publish", json_string(state->publish)},
        {"model", json_text_or_null(state->model)},
        {"policy", session_policy_json(&state->policy)},
        {"budget", budget_json(&state->budget)},
        {"check", check_describe(&state->check)},
        {"sandbox", JSON_FROM(sandbox)},
        {"network", network_policy_json(&state->network)},
        {"pull_requests", session_pull_requests(state)},
        {"turns", json_integer(state->turn_count)},
        {"turn_spent", turn_spent_json(&state->current)},
        {"last_seq", json_integer(session->last_seq)},
        {"created_at", json_time(session->created_ms)},
        {"updated_at", json_time(session->updated_ms)},
        {"archived_at", json_time(session->archived_ms)},
    };
    return JSON_FROM(members);
}

static bool read_checkout(Call *call, Checkout *out) {
    if (!call_string(call, "repo", false, NAME_MAX_BYTES, &out->repo) ||
        !call_string(call, "base", false, NAME_MAX_BYTES, &out->base)) {
        return false;
    }
    /* An empty string is more likely an unset variable than a wish for no repository. */
    if (json_is_string(json_at(call->body, "repo")) &&
        !(out->repo = repo_resolve(slice_of(out->repo), call->gateway->settings, call->arena,
                                   &call->err))) {
        return call_refuse(call, "repo");
    }
    if (*out->base && (!*out->repo || !branch_name_valid(slice_of(out->base)))) {
        fail(&call->err, ERR_INVALID, *out->repo ? "is not a valid branch name" : "needs a repo");
        return call_refuse(call, "base");
    }
    if (!call_string(call, "base_commit", false, NAME_MAX_BYTES, &out->asked_commit)) {
        return false;
    }
    if (*out->asked_commit && (!*out->repo || !object_id_valid(slice_of(out->asked_commit)) ||
                               json_is_string(json_at(call->body, "snapshot")))) {
        fail(&call->err, ERR_INVALID, "must be a commit's whole id, with a repo and no snapshot");
        return call_refuse(call, "base_commit");
    }
    return true;
}

static bool read_publish(Call *call, const Checkout *root, const char **out) {
    if (!call_string(call, "publish", false, NAME_MAX_BYTES, out)) {
        return false;
    }
    *out = **out ? *out : PUBLISH_NONE;
    bool known = false;
    EACH (mode, STRINGS(PUBLISH_NONE, PUBLISH_COMMIT, PUBLISH_PUSH, PUBLISH_PR)) {
        known |= text_equal(*out, *mode);
    }
    if (!known || (!*root->repo && !text_equal(*out, PUBLISH_NONE))) {
        fail(&call->err, ERR_INVALID, known ? "needs a repo" : "must be none, commit, push or pr");
        return call_refuse(call, "publish");
    }
    return true;
}

static bool respond_session(Call *call, const char *id, int status) {
    StoredSession session;
    if (!session_select(call->gateway->database, id, call->arena, &session, &call->err)) {
        return false;
    }
    http_respond_json(call->http, status, session_json(&session));
    return true;
}

static bool create(Call *call, SessionState *state, Origin origin) {
    const char *title = NULL;
    Creation creation;
    if (!access_repos(call, state)) {
        call->field = error_is(&call->err, ERR_REPO_DENIED) ? "repo" : NULL;
        return false;
    }
    if (!call_string(call, "title", false, TITLE_MAX_BYTES, &title)) {
        return false;
    }
    state->wants_title = !*title;
    if (!call_model(call, &state->model) || !call_budget(call, &state->budget) ||
        !call_check(call, state, &state->check) || !call_session_policy(call, state) ||
        !check_publishing(call, state) || !call_creation(call, "ses", &creation) ||
        !session_insert(call->gateway->database, &creation, title, state, origin, &call->err)) {
        return false;
    }
    queue_wake(call->gateway->queue, creation.id);
    http_set_header(call->http, "Location",
                    arena_printf(call->arena, "/v1/sessions/%s", creation.id));
    return respond_session(call, creation.id, 201);
}

/* Returns the state that the snapshot was taken in. */
static const SessionState *take_files(Call *call, const StoredSnapshot *snapshot,
                                      SessionState *state) {
    SessionState *then = wire_decode(call->arena, &WIRE_SESSION_STATE, snapshot->state, &call->err);
    if (then && then->exposed && !access_session(call, snapshot->session, MAY_OWN)) {
        fail(&call->err, ERR_FORBIDDEN,
             "that sandbox was given a secret's real value, so only its owner may copy its files");
        return NULL;
    }
    if (then) {
        then->sandbox.checkpoints.count = 1; /* the others are not this session's to see */
        session_take_files(state, then);
    }
    return then;
}

static bool read_snapshot(Call *call, SessionState *state, Origin *out) {
    if (!json_is_string(json_at(call->body, "snapshot"))) {
        return call_string(call, "snapshot", false, 0, &(const char *){0});
    }
    StoredSnapshot snapshot;
    Checkout asked = *session_root(state);
    if (!call_string(call, "snapshot", true, ID_MAX_BYTES, &out->snapshot)) {
        return false;
    }
    if (!access_snapshot(call, out->snapshot, MAY_PROMPT) ||
        !snapshot_select(call->gateway->database, out->snapshot, call->arena, &snapshot,
                         &call->err)) {
        return error_is(&call->err, ERR_NOT_FOUND) && call_refuse(call, "snapshot");
    }
    if (!take_files(call, &snapshot, state)) {
        return false;
    }
    const Checkout *root = session_root(state);
    bool other_repo = *asked.repo && !text_equal(asked.repo, root->repo);
    if (other_repo || (*asked.base && !text_equal(asked.base, root->base))) {
        fail(&call->err, ERR_INVALID, "is not that of the snapshot; leave it out");
        return call_refuse(call, other_repo ? "repo" : "base");
    }
    return true;
}

bool post_session(Call *call) {
    Checkout root = {0};
    SessionState state = {call->gateway->settings->model, .checkouts = {&root, 1}};
    Origin origin = {0};
    return read_checkout(call, &root) && read_snapshot(call, &state, &origin) &&
           read_publish(call, &root, &state.publish) && call_provider(call, &state.provider) &&
           call_network(call, &state.network) && create(call, &state, origin);
}

bool post_fork(Call *call) {
    StoredSession source;
    if (!session_select(call->gateway->database, call->id, call->arena, &source, &call->err)) {
        return false;
    }
    int64_t turn = source.state->turn;
    Checkout root = {0};
    SessionState state = {source.state->model, source.state->publish, .checkouts = {&root, 1}};
    state.policy = source.state->policy;
    state.network = source.state->network;
    state.budget = source.state->budget;
    state.check = source.state->check;
    StoredSnapshot checkpoint;
    const SessionState *then =
        call_int(call, "turn", (Range){1, INT32_MAX}, &turn) && find_turn(call, turn, &checkpoint)
            ? take_files(call, &checkpoint, &state)
            : NULL;
    if (!then || (json_is_string(json_at(call->body, "publish")) &&
                  !read_publish(call, &root, &state.publish))) {
        return false;
    }
    state.head = state.message_count = then->head;
    state.turn_count = state.turn = turn;
    state.notice = "This session is a fork. It has a sandbox of its own, in which no process is "
                   "running, and any work on a repository goes to a new branch.";
    return create(call, &state, (Origin){checkpoint.id, .forks = true});
}

bool get_session(Call *call) {
    return respond_session(call, call->id, 200);
}

bool get_sessions(Call *call) {
    bool archived = false;
    Page page = {.cursor = INT64_MAX};
    StoredSessions sessions = {0};
    if (!call_page(call, &page) || !call_query_flag(call, "archived", &archived) ||
        !sessions_select(call->gateway->database, caller_horizon(&call->caller), archived,
                         page.cursor, page.limit + 1, call->arena, &sessions, &call->err)) {
        return false;
    }
    size_t shown = min_size(sessions.count, (size_t)page.limit);
    json_t *items = json_array();
    for (size_t i = 0; i < shown; i++) {
        if (access_lists(call, sessions.items[i].id)) {
            json_array_append_new(items, session_json(&sessions.items[i]));
        }
    }
    call_respond_page(call, "sessions", items,
                      shown < sessions.count ? sessions.items[shown - 1].number : 0);
    return true;
}
