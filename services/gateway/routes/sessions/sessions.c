#include "services/gateway/app/sessions.h"
#include "services/gateway/app/redaction.h"
#include "services/gateway/auth/access.h"
#include "services/gateway/routes/routes.h"

static json_t *checkouts_json(const SessionState *state) {
    json_t *list = json_array();
    EACH (checkout, state->checkouts) {
        if (*checkout->repo) {
            JsonMember members[] = {
                {"repo", json_string(checkout->repo)},
                {"path", json_string(checkout->path)},
                {"submodule", json_boolean(checkout->submodule)},
                {"base", json_text_or_null(checkout->base)},
                {"base_commit", json_text_or_null(checkout->base_commit)},
                {"pushed_commit", json_text_or_null(checkout->remote.pushed_commit)},
            };
            json_array_append_new(list, JSON_FROM(members));
        }
    }
    return list;
}

static json_t *origin_json(const SessionState *state) {
    return *state->forked_from
               ? json_pack("{ss sI}", "session_id", state->forked_from, "turn", state->forked_turn)
               : json_null();
}

json_t *session_json(const StoredSession *session) {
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
        {"name", json_text_or_null(state->name)},
        {"repos", checkouts_json(state)},
        {"submodules", json_text_or_null(state->submodules)},
        {"base", json_text_or_null(root->base)},
        {"base_commit", json_text_or_null(root->base_commit)},
        {"branch", json_text_or_null(state->branch)},
        {"publish", json_string(state->publish)},
        {"draft", json_boolean(state->draft)},
        {"untrusted", json_boolean(state->untrusted)},
        {"model", json_text_or_null(state->model)},
        {"effort", json_text_or_null(state->effort)},
        {"policy", session_policy_json(&state->policy)},
        {"budget", budget_json(&state->budget)},
        {"check", check_describe(&state->check)},
        {"sandbox", JSON_FROM(sandbox)},
        {"network", network_policy_json(&state->network)},
        {"restriction", restriction_json(state)},
        {"pull_requests", session_pull_requests(state)},
        {"forked_from", origin_json(state)},
        {"turns", json_integer(state->turn_count)},
        {"turn_spent", turn_spent_json(&state->current)},
        {"last_seq", json_integer(session->last_seq)},
        {"created_at", json_time(session->created_ms)},
        {"updated_at", json_time(session->updated_ms)},
        {"archived_at", json_time(session->archived_ms)},
    };
    return JSON_FROM(members);
}

static bool create(Call *call, SessionState *state, Origin origin) {
    Creation creation;
    StoredSession session;
    if (!call_creation(call, "ses", &creation) || !create_session(call, &creation, state, origin) ||
        !session_select(call->gateway->database, creation.id, call->arena, &session, &call->err)) {
        return false;
    }
    http_set_header(call->http, "Location",
                    arena_printf(call->arena, "/v1/sessions/%s", creation.id));
    http_respond_json(call->http, 201, session_json(&session));
    return true;
}

bool post_session(Call *call) {
    SessionState state;
    Origin origin = {0};
    return call_new_session(call, &state) && call_snapshot(call, &state, &origin) &&
           call_publish(call, &state) && create(call, &state, origin);
}

bool post_fork(Call *call) {
    StoredSession source;
    if (!session_select(call->gateway->database, call->id, call->arena, &source, &call->err)) {
        return false;
    }
    int64_t turn = source.state->turn;
    SessionState state = session_like(source.state);
    StoredSnapshot checkpoint;
    const SessionState *then =
        call_int(call, "turn", (Range){1, INT32_MAX}, &turn) && find_turn(call, turn, &checkpoint)
            ? call_take_files(call, &checkpoint, &state)
            : NULL;
    if (!then || !call_publish(call, &state)) {
        return false;
    }
    state.head = state.message_count = then->head;
    state.standing = then->standing;
    state.turn_count = state.turn = state.forked_turn = turn;
    state.forked_from = source.id;
    state.notice = "This session is a fork. It has a sandbox of its own, in which no process is "
                   "running, and any work on a repository goes to a new branch.";
    return create(call, &state, (Origin){checkpoint.id, .forks = true});
}

bool get_session(Call *call) {
    StoredSession session;
    return session_select(call->gateway->database, call->id, call->arena, &session, &call->err) &&
           respond_redacted(call, call->id, session_json(&session));
}

bool get_sessions(Call *call) {
    bool archived = false;
    Page page = {.cursor = INT64_MAX};
    StoredSessions sessions = {0};
    if (!call_page(call, &page) || !call_query_flag(call, "archived", &archived) ||
        !sessions_select(call->gateway->database, caller_list_filter(&call->caller), archived,
                         page.cursor, page.limit + 1, call->arena, &sessions, &call->err)) {
        return false;
    }
    size_t shown = min_size(sessions.count, (size_t)page.limit);
    OWNED(json_t) items = json_array();
    StoredSessions listed = {0};
    for (size_t i = 0; i < shown; i++) {
        if (access_lists(call, sessions.items[i].id)) {
            *ARRAY_PUSH(call->arena, &listed) = sessions.items[i];
            json_array_append_new(items, session_json(&sessions.items[i]));
        }
    }
    if (!redact_sessions(call, listed, items)) {
        return false;
    }
    call_respond_page(call, "sessions", STEAL(items),
                      shown < sessions.count ? sessions.items[shown - 1].number : 0);
    return true;
}
