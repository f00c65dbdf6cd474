#include "proto/model_jobs.h"
#include "proto/repo.h"
#include "services/gateway/routes/routes.h"

#define NAME_MAX_BYTES (4 * KIB)
#define TITLE_MAX_BYTES 500

static json_t *session_json(const StoredSession *session) {
    const SessionState *state = session->state;
    const Checkout *root = session_root(state);
    JsonMember sandbox[] = {
        {"state", json_string(*state->sandbox.state ? state->sandbox.state : "none")},
        {"id", json_text_or_null(state->sandbox.id)},
    };
    JsonMember members[] = {
        {"id", json_string(session->id)},
        {"title", json_text_or_null(session->title)},
        {"repo", json_text_or_null(root->repo)},
        {"base", json_text_or_null(root->base)},
        {"base_commit", json_text_or_null(root->base_commit)},
        {"branch", json_text_or_null(state->branch)},
        {"publish", json_string(state->publish)},
        {"model", json_text_or_null(state->model)},
        {"sandbox", JSON_FROM(sandbox)},
        {"pull_requests", session_pull_requests(state)},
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

static bool read_model(Call *call, const char **out) {
    if (!call_string(call, "model", false, NAME_MAX_BYTES, out)) {
        return false;
    }
    if (!**out) {
        *out = call->gateway->settings->model;
        return true;
    }
    return model_name_check(slice_of(*out), &call->err) || call_refuse(call, "model");
}

static bool respond_session(Call *call, const char *id, int status) {
    StoredSession session;
    if (!session_select(call->gateway->database, id, call->arena, &session, &call->err)) {
        return false;
    }
    http_respond_json(call->http, status, session_json(&session));
    return true;
}

bool post_session(Call *call) {
    Checkout root = {0};
    SessionState state = {.checkouts = {&root, 1}};
    const char *title = NULL;
    Creation creation;
    if (!read_checkout(call, &root) || !read_publish(call, &root, &state.publish) ||
        !read_model(call, &state.model) ||
        !call_string(call, "title", false, TITLE_MAX_BYTES, &title) ||
        !call_creation(call, "ses", &creation) ||
        !session_insert(call->gateway->database, &creation, title, &state, &call->err)) {
        return false;
    }
    queue_wake(call->gateway->queue, creation.id);
    http_set_header(call->http, "Location",
                    arena_printf(call->arena, "/v1/sessions/%s", creation.id));
    return respond_session(call, creation.id, 201);
}

bool get_session(Call *call) {
    return respond_session(call, call->id, 200);
}

bool get_sessions(Call *call) {
    bool archived = false;
    Page page = {.cursor = INT64_MAX};
    StoredSessions sessions = {0};
    if (!call_page(call, &page) || !call_query_flag(call, "archived", &archived) ||
        !sessions_select(call->gateway->database, archived, page.cursor, page.limit + 1,
                         call->arena, &sessions, &call->err)) {
        return false;
    }
    size_t shown = min_size(sessions.count, (size_t)page.limit);
    json_t *items = json_array();
    for (size_t i = 0; i < shown; i++) {
        json_array_append_new(items, session_json(&sessions.items[i]));
    }
    call_respond_page(call, "sessions", items,
                      shown < sessions.count ? sessions.items[shown - 1].number : 0);
    return true;
}
