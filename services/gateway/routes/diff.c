#include "common/io/file.h"
#include "services/gateway/routes/routes.h"
#include "services/gateway/store/audit.h"

#define CAPTURE_WAIT_MS MINUTE_MS
#define PATCH_TYPE "text/x-diff"

/* Any process in the sandbox may have changed its files, so only a fresh look is sure to be right.
 */
static bool capture(Call *call) {
    Creation creation = {id_make(call->arena, "run", random_digest()), call->caller.user};
    StoredRun run;
    if (!start_run(call, &creation, &(NewRun){call->id, WORKFLOW_DIFF}) ||
        !await_run(call, creation.id, deadline_in(CAPTURE_WAIT_MS), &run)) {
        return false;
    }
    if (text_equal(run.status, "succeeded")) {
        return true;
    }
    call->status = run.finished_ms ? 409 : 503;
    return run.finished_ms ? fail(&call->err, run.error_code, "%s", run.error_message)
                           : fail(&call->err, ERR_UNAVAILABLE,
                                  "the sandbox has not answered; try again, "
                                  "or ask for the last stored patch with ?stored=true");
}

static bool respond_patch(Call *call, const char *patch) {
    int64_t size = 0;
    SCOPED(Fd) fd = blob_open(&call->gateway->blobs, patch, &size, &call->err);
    if (fd < 0) {
        return !call->err.transient && fail(&call->err, ERR_SYSTEM, "%s", call->err.message);
    }
    http_respond_file(call->http, PATCH_TYPE, fd, size);
    return true;
}

bool get_patch(Call *call) {
    return audit_find_patch(call->gateway->database, call->id, call->inner_id, &call->err) &&
           respond_patch(call, call->inner_id);
}

bool get_diff(Call *call) {
    PgPool *database = call->gateway->database;
    StoredSession session;
    bool stored = false;
    if (!call_query_flag(call, "stored", &stored) ||
        !session_select(database, call->id, call->arena, &session, &call->err)) {
        return false;
    }
    if (!stored && !session_diff_is_stored(session.state) &&
        !(capture(call) && session_select(database, call->id, call->arena, &session, &call->err))) {
        return false;
    }
    const char *patch = session_root(session.state)->changes.patch;
    if (!*patch) {
        http_respond(call->http, 200, PATCH_TYPE, S(""));
        return true;
    }
    return respond_patch(call, patch);
}
