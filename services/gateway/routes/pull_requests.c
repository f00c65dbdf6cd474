#include "proto/forge_runs.h"
#include "proto/repo.h"
#include "services/gateway/routes/new_session.h"
#include "services/gateway/routes/routes.h"
#include "services/gateway/routes/tasks.h"

#include <inttypes.h>

#define LOOKUP_WAIT_MS (30 * SECOND_MS)

bool get_pull_requests(Call *call) {
    Creation creation = {id_make(call->arena, "run", random_digest()), call->caller.user};
    StoredRun run;
    if (!start_run(call, &creation, &(NewRun){call->id, WORKFLOW_PULL_REQUESTS}) ||
        !await_run(call, creation.id, deadline_in(LOOKUP_WAIT_MS), &run)) {
        return false;
    }
    if (!text_equal(run.status, "succeeded")) {
        call->status = 503;
        return fail(&call->err, ERR_UNAVAILABLE, "the forge has not answered; try again");
    }
    http_respond(call->http, 200, "application/json", run.result);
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
