/* Fetch, and reset if the remote has moved; one checkout after another. */
#include "services/scheduler/flow/workflows.h"
#include "services/scheduler/flow/workspace.h"
#include "services/scheduler/workflows/prepare/submodules.h"

#include <inttypes.h>

typedef struct {
    int64_t at;
    bool branch_gone;
    Slice fetched; /* This is a FetchResult, while the reset is under way. */
    const char *rescue_branch;
    int64_t restarts;
} Sync;

static const WireField FIELDS[] = {
    FIELD("at", Sync, at),
    FIELD("branch_gone", Sync, branch_gone),
    FIELD("fetched", Sync, fetched),
    FIELD("rescue_branch", Sync, rescue_branch),
    FIELD("restarts", Sync, restarts),
};
static const WireType STATE = WIRE_TYPE(Sync, FIELDS);

static Checkout *current(const Flow *flow, const Sync *sync) {
    return &flow->session->checkouts.items[sync->at];
}

/* The branch may be there unrecorded: pushed by the session that this one resumes, for instance. */
static bool follows_branch(const Flow *flow, const Sync *sync, const Checkout *checkout) {
    bool may_exist = session_pushes(flow->session) &&
                     (!checkout->submodule || text_equal(checkout->access, CHECKOUT_WRITE));
    bool is_base = text_equal(session_branch_of(flow->session, checkout), checkout->base);
    return (*checkout->remote.pushed_commit || (may_exist && !is_base)) &&
           !checkout->remote.direct && !sync->branch_gone;
}

static void proceed(Flow *flow, Sync *sync) {
    const SessionState *session = flow->session;
    for (; (size_t)sync->at < session->checkouts.count; sync->at++) {
        const Checkout *checkout = current(flow, sync);
        if (*checkout->repo && checkout->present) {
            FetchRequest request = fetch_request(
                flow, checkout,
                follows_branch(flow, sync, checkout) ? session_branch_of(session, checkout) : NULL);
            flow_step(flow, &JOB_GIT_FETCH, &request, (StepOptions){.peer_known = true});
            return;
        }
    }
    flow_succeed(flow, json_object());
}

static void move_on(Flow *flow, Sync *sync) {
    sync->at++;
    sync->branch_gone = false;
    sync->fetched = S("");
    proceed(flow, sync);
}

static void reset(Flow *flow, Sync *sync, const FetchResult *fetched) {
    const Checkout *checkout = current(flow, sync);
    const char *known =
        *checkout->remote.pushed_commit ? checkout->remote.pushed_commit : checkout->base_commit;
    if (text_equal(known, fetched->commit) && !checkout->behind) {
        move_on(flow, sync);
        return;
    }
    if (flow->session->policy.read_only) {
        flow_fail(flow, "read_only", "the remote has moved on, and the workspace is read-only");
        return;
    }
    sync->fetched = wire_encode_in(flow->arena, &WIRE_FETCH_RESULT, fetched);
    SyncRequest request = {
        .sandbox = workspace_target(flow),
        .part = workspace_part(flow, checkout),
        .bundle = fetched->bundle,
        .shallow = fetched->shallow,
        .commit = fetched->commit,
        .remote_branch = fetched->base,
        .published_tree =
            /* It may not have been merged. */
        sync->branch_gone ? "" : checkout->remote.pushed_tree,
        .rescue_branch = sync->rescue_branch,
        .behind = checkout->behind,
    };
    workspace_step(flow, &JOB_SANDBOX_SYNC, &request, true);
}

static void tell(Flow *flow, const Checkout *checkout, const FetchResult *fetched,
                 const char *rescue) {
    JsonMember event[] = {
        {"repo", json_string(checkout->repo)},   {"path", json_string(checkout->path)},
        {"branch", json_string(fetched->base)},  {"commit", json_string(fetched->commit)},
        {"saved_to", json_text_or_null(rescue)},
    };
    flow_event(flow, "repo.synced", JSON_FROM(event));
    const char *news =
        arena_printf(flow->arena, "./%s has been reset to %.12s, where the remote's %s now is.",
                     checkout->path, fetched->commit, fetched->base);
    workspace_notify(flow, !rescue ? news
                                   : arena_printf(flow->arena,
                                                  "%s The files as they were are on the local "
                                                  "branch %s; bring over what is still needed.",
                                                  news, rescue));
}

/* The next pull request must not describe work that is not on its branch. */
static void start_afresh(SessionState *session, Checkout *checkout) {
    checkout->title = "";
    EACH (other, session->checkouts) {
        if (*other->remote.pushed_commit) {
            return;
        }
    }
    session->work = (WorkLog){0};
}

static void was_reset(Flow *flow, Sync *sync, const SyncResult *result) {
    const FetchResult *fetched =
        wire_decode(flow->arena, &WIRE_FETCH_RESULT, sync->fetched, IGNORE_ERROR);
    Checkout *checkout = current(flow, sync);
    bool on_branch = follows_branch(flow, sync, checkout) &&
                     text_equal(fetched->base, session_branch_of(flow->session, checkout));
    /* The earlier work is over if its branch has gone, or if it was another session's. */
    bool afresh = !on_branch && (*checkout->remote.pushed_commit || !flow->session->turn_count);
    checkout->base_commit = on_branch ? checkout->base_commit : fetched->commit;
    checkout->remote.pushed_commit = on_branch ? fetched->commit : "";
    checkout->remote.pushed_tree = checkout->committed_tree = on_branch ? fetched->tree : "";
    checkout->remote.unconfirmed = (PushMarks){0};
    checkout->synced_commit = fetched->commit;
    checkout->synced_ms = flow->now_ms;
    checkout->synced_to_base = !on_branch;
    checkout->behind = false;
    if (afresh) {
        start_afresh(flow->session, checkout);
    }
    tell(flow, checkout, fetched, result->rescued ? sync->rescue_branch : NULL);
    submodules_adopt(flow, checkout->path, fetched);
    move_on(flow, sync);
}

static void advance(Flow *flow, void *state, const Input *input) {
    Sync *sync = state;
    if (input->kind == INPUT_LAST || workspace_recover(flow, input, &sync->restarts)) {
        return;
    }
    if (input->job == &JOB_GIT_FETCH && input->failure &&
        follows_branch(flow, sync, current(flow, sync)) &&
        text_equal(input->failure->code, ERR_BASE_NOT_FOUND)) {
        sync->branch_gone = true; /* This happens after a merge. */
        proceed(flow, sync);
    } else if (flow_pass_failure(flow, input)) {
        return;
    } else if (input->kind == INPUT_START) {
        sync->rescue_branch = arena_printf(flow->arena, "outboard/saved-%" PRId64, flow->now_ms);
        workspace_prepare(flow, S(""));
    } else if (input->job == &JOB_GIT_FETCH) {
        reset(flow, sync, input->value);
    } else if (input->job == &JOB_SANDBOX_SYNC) {
        was_reset(flow, sync, input->value);
    } else {
        proceed(flow, sync);
    }
}

const Workflow SYNC_WORKFLOW = {
    .name = "sync",
    .version = 1,
    .input = &WIRE_NOTHING,
    .state = &STATE,
    .lane = LANE_TURN,
    .quiet = true,
    .advance = advance,
};
