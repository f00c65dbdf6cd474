#include "services/gateway/app/pull_requests.h"
#include "proto/messages/forge_runs.h"
#include "services/gateway/app/sessions.h"
#include "services/gateway/app/tasks.h"
#include "services/gateway/routes/routes.h"
#include "services/shared/repo.h"

#include <inttypes.h>

#define LOOKUP_WAIT_MS (20 * SECOND_MS)

static json_t *pull_json(const Checkout *checkout, const CachedPull *pull) {
    json_t *entry = json_pack("{ss sI ss so}", "url", checkout->remote.pull_request_url, "number",
                              checkout->remote.pull_request_number, "repo", checkout->repo,
                              "seen_at", json_time(pull->seen_ms));
    json_object_update_new(entry, pull_state_json(&pull->state));
    if (!text_empty(pull->error)) {
        json_object_set_new(entry, "error", json_string(pull->error));
    }
    return entry;
}

bool get_pull_requests(Call *call) {
    StoredSession session;
    if (!session_select(call->gateway->database, call->id, call->arena, &session, &call->err)) {
        return false;
    }
    Deadline deadline = deadline_in(LOOKUP_WAIT_MS);
    json_t *list = json_array();
    EACH (checkout, session.state->checkouts) {
        if (*checkout->remote.pull_request_url) {
            CachedPull pull = pull_cache_get(call->gateway, checkout, deadline, call->arena);
            json_array_append_new(list, pull_json(checkout, &pull));
        }
    }
    http_respond_json(call->http, 200, json_pack("{so}", "pull_requests", list));
    return true;
}

bool post_revert(Call *call) {
    const Settings *settings = call->gateway->settings;
    SessionState state;
    RevertInput input = {0};
    Creation run;
    if (!call_new_session(call, &state) ||
        !call_int(call, "number", (Range){1, INT32_MAX}, &input.number)) {
        return false;
    }
    const char *repo = session_root(&state)->repo;
    if (!*repo || repo_is_local(repo) || !input.number) {
        fail(&call->err, ERR_INVALID, repo_is_local(repo) ? "must be on a forge" : "is required");
        return call_refuse(call, *repo && !repo_is_local(repo) ? "number" : "repo");
    }
    state.publish = PUBLISH_PR;
    if (!call_creation(call, "run", &run)) {
        return false;
    }
    Creation session = task_session(&run, call->arena);
    NewRun revert = {session.id, WORKFLOW_REVERT,
                     wire_encode_in(call->arena, &WIRE_REVERT_INPUT, &input),
                     arena_printf(call->arena, "Revert #%" PRId64, input.number)};
    if (!run_check_backlog(call->gateway->database, &run,
                           (Backlog){settings->backlog, settings->user_backlog}, &call->err) ||
        !create_session(call, &session, &state, (Origin){0}) || !start_run(call, &run, &revert)) {
        return false;
    }
    http_set_header(call->http, "Location", arena_printf(call->arena, "/v1/runs/%s", run.id));
    http_respond_json(call->http, 202,
                      json_pack("{ss ss}", "run_id", run.id, "session_id", session.id));
    return true;
}
