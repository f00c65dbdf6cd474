/*
 * A sync brings each checkout's `origin` up to date, and merges what others have pushed to its
 * branch. No work is reset away, and a conflict is left in the files for the agent to resolve.
 */
#include "proto/messages/forge_jobs.h"
#include "services/scheduler/flow/stages.h"
#include "services/scheduler/flow/workspace.h"
#include "services/scheduler/workflows/prepare/submodules.h"
#include "services/shared/forges.h"

#include <inttypes.h>

#define OPTIONAL_MAX_STARTS 2

typedef struct {
    const char *stage;
    SyncInput input;
    int64_t restarts;
    bool unprepared;  /* The sandbox must be prepared, even if it is taken to be running. */
    int64_t at;       /* This is the index of the checkout that is being synced. */
    Slice fetched;    /* This is a FetchResult, while the sandbox takes it in. */
    bool whole;       /* The checkout lacks commits that it was thought to have. */
    bool pull_merged; /* Its pull request has been merged, and the branch is still there. */
    const char *rescue_branch;
} Sync;

enum {
    SYNC_NONE_LEFT = STAGE_OWN_ENDS,
    SYNC_NOT_FETCHED,   /* The forge has not answered, and the turn can do without. */
    SYNC_NEEDS_MORE,    /* The bundle has left out too much, or there is a second merge to make. */
    SYNC_NEEDS_SANDBOX, /* The sandbox has stopped, or a new submodule must be checked out. */
};

static const Stage PREPARE_STAGE, SYNC_STACK_STAGE, FETCH_NEWS_STAGE, READ_PULL_STAGE, MERGE_STAGE,
    NEXT_CHECKOUT_STAGE, FINISH_STAGE;

// clang-format off
static const Move MOVES[] = {
    /* When this stage     has ended so,       this one begins. */
    {&PREPARE_STAGE,       STAGE_DONE,         &SYNC_STACK_STAGE},
    {&SYNC_STACK_STAGE,    STAGE_DONE,         &FETCH_NEWS_STAGE},
    {&FETCH_NEWS_STAGE,    STAGE_DONE,         &READ_PULL_STAGE},
    {&FETCH_NEWS_STAGE,    SYNC_NOT_FETCHED,   &NEXT_CHECKOUT_STAGE},
    {&FETCH_NEWS_STAGE,    SYNC_NONE_LEFT,     &FINISH_STAGE},
    {&READ_PULL_STAGE,     STAGE_DONE,         &MERGE_STAGE},
    {&MERGE_STAGE,         STAGE_DONE,         &NEXT_CHECKOUT_STAGE},
    {&MERGE_STAGE,         SYNC_NEEDS_MORE,    &FETCH_NEWS_STAGE},
    {&NEXT_CHECKOUT_STAGE, STAGE_DONE,         &FETCH_NEWS_STAGE},
    {ANY_STAGE,            SYNC_NEEDS_SANDBOX, &PREPARE_STAGE},
};
// clang-format on

static StageEnd prepare(Flow *flow, void *state) {
    Sync *sync = state;
    if (!sync->unprepared) {
        return STAGE_DONE;
    }
    sync->unprepared = false;
    workspace_prepare(flow, S(""));
    return STAGE_WAITS;
}

static const Stage PREPARE_STAGE = {"prepare", .begin = prepare, .child = &PREPARE_WORKFLOW};

/* This settles which branch each checkout is on, and which base it has. */
static StageEnd sync_stack(Flow *flow, void *state) {
    const SyncInput *input = &((const Sync *)state)->input;
    return workspace_sync_stacks(flow, (SyncStackInput){input->since_ms, input->optional})
               ? STAGE_WAITS
               : STAGE_DONE;
}

static const Stage SYNC_STACK_STAGE = {"sync_stack", .begin = sync_stack,
                                       .child = &SYNC_STACK_WORKFLOW};

static Checkout *current(const Flow *flow, const Sync *sync) {
    REQUIRE((size_t)sync->at < flow->session->checkouts.count);
    return &flow->session->checkouts.items[sync->at];
}

static StageEnd fetch(Flow *flow, void *state) {
    Sync *sync = state;
    const SessionState *session = flow->session;
    while ((size_t)sync->at < session->checkouts.count &&
           !workspace_must_sync(session, current(flow, sync), sync->input.since_ms)) {
        sync->at++;
    }
    if ((size_t)sync->at >= session->checkouts.count) {
        sync->unprepared = !session_is_provisioned(session);
        return sync->unprepared ? SYNC_NEEDS_SANDBOX : SYNC_NONE_LEFT;
    }
    const Checkout *checkout = current(flow, sync);
    FetchRequest request = fetch_request(flow, checkout, NULL);
    request.branch = session_branch_of(session, checkout);
    /* A repository has a default branch only once it has a commit. */
    request.base = text_equal(checkout->base_commit, EMPTY_TREE) ? "" : request.base;
    /* The files that have just been pushed need not come back with their commit. */
    bool has_pushed = text_equal(checkout->pushed_as, checkout->remote.pushed_commit);
    const char *pushed_tree =
        has_pushed && *checkout->pushed_as ? checkout->remote.pushed_tree : "";
    EACH (have, STRINGS(checkout->base_commit, checkout->fetched_base, checkout->fetched_head,
                        checkout->fetched_branch, pushed_tree)) {
        if (**have && !text_equal(*have, EMPTY_TREE) && !sync->whole) {
            strings_add(flow->arena, &request.haves, *have);
        }
    }
    flow_step(flow, &JOB_GIT_FETCH, &request,
              (StepOptions){.max_starts = sync->input.optional ? OPTIONAL_MAX_STARTS : 0,
                            .peer_known = true});
    return STAGE_WAITS;
}

static StageEnd take_fetched(Flow *flow, void *state, const Input *input) {
    Sync *sync = state;
    const FetchResult *fetched = input->value;
    current(flow, sync)->base = fetched->base;
    sync->fetched = wire_encode_in(flow->arena, &WIRE_FETCH_RESULT, fetched);
    return STAGE_DONE;
}

static StageEnd go_without(Flow *flow, void *state, const Input *input) {
    const Sync *sync = state;
    Checkout *checkout = current(flow, sync);
    const char *reason = input->failure->message;
    if (!sync->input.optional || flow->ending) {
        return STAGE_FAILED;
    }
    checkout->fetched_ms = flow->now_ms;
    flow_event(
        flow, "repo.not_synced",
        json_pack("{ss ss ss}", "repo", checkout->repo, "path", checkout->path, "reason", reason));
    workspace_notify(flow, arena_printf(flow->arena, "`origin` of ./%s may be out of date: %s",
                                        checkout->path, reason));
    return SYNC_NOT_FETCHED;
}

static const Stage FETCH_NEWS_STAGE = {"fetch", .begin = fetch, .take = take_fetched,
                                       .recover = go_without, .job = &JOB_GIT_FETCH};

/* What is to be merged into a checkout, by what has been fetched. */
typedef struct {
    const FetchResult *fetched;
    bool on_branch;     /* The remote has the branch that the checkout's work is pushed to. */
    bool branch_gone;   /* It had the branch, which has been deleted, as after a merge. */
    const char *commit; /* It is empty if there is nothing to merge. */
    const char *former; /* The branch or the base was last known to be here. */
    const char *pushed_as;
    bool takes_base; /* Though the branch is there, `commit` is the base's, or a submodule's pin. */
    bool pull_merged;
} SyncPlan;

/* The branch may be there unrecorded: pushed by the session that this one resumes, for instance. */
static bool may_have_branch(const Flow *flow, const Checkout *checkout) {
    bool may_push = session_pushes(flow->session) &&
                    (!checkout->submodule || text_equal(checkout->access, CHECKOUT_WRITE));
    return (*checkout->remote.pushed_commit || may_push) && !checkout->remote.direct;
}

static bool pin_has_moved(const Checkout *checkout, const FetchResult *fetched) {
    return *checkout->asked_commit && *checkout->fetched_base &&
           !text_equal(fetched->commit, checkout->fetched_base);
}

static void plan_for_branch(const Checkout *checkout, SyncPlan *plan) {
    const RemoteState *remote = &checkout->remote;
    const char *head = plan->fetched->branch_commit;
    plan->former = *remote->pushed_commit ? remote->pushed_commit : checkout->base_commit;
    bool has_news = !text_equal(head, plan->former) || checkout->behind;
    bool is_rewound = !text_equal(remote->kept_commit, checkout->synced_commit);
    /*
     * After a squash, the next pull request would otherwise repeat the merged work. And a parent
     * will be pinned to this branch, which must then have what others have pinned.
     */
    if (plan->pull_merged || (!has_news && !is_rewound && pin_has_moved(checkout, plan->fetched))) {
        plan->commit = plan->pull_merged ? plan->fetched->base_head : plan->fetched->commit;
        plan->former = "";
        plan->takes_base = true;
    } else if (has_news) {
        plan->commit = head;
    } else if (is_rewound) {
        /* What is pushed above that commit is the rewound files' to undo. */
        plan->commit = remote->kept_commit;
        plan->former = "";
    }
}

static void plan_for_base(const Sync *sync, const Checkout *checkout, SyncPlan *plan) {
    const char *head = plan->fetched->commit;
    bool follows = sync->input.follows_base || plan->branch_gone ||
                   pin_has_moved(checkout, plan->fetched) || checkout->behind ||
                   text_equal(checkout->base_commit, EMPTY_TREE);
    bool is_news = !text_equal(head, checkout->base_commit) || checkout->behind;
    plan->former = text_equal(checkout->base_commit, EMPTY_TREE) ? "" : checkout->base_commit;
    plan->commit = follows && is_news && !text_equal(head, EMPTY_TREE) ? head : "";
}

static SyncPlan plan_of(Flow *flow, const Sync *sync, const Checkout *checkout) {
    const char *pushed = checkout->remote.pushed_commit;
    SyncPlan plan = {.commit = "", .pull_merged = sync->pull_merged};
    plan.fetched = wire_decode(flow->arena, &WIRE_FETCH_RESULT, sync->fetched, IGNORE_ERROR);
    REQUIRE(plan.fetched);
    plan.on_branch = may_have_branch(flow, checkout) && *plan.fetched->branch_commit;
    plan.branch_gone = may_have_branch(flow, checkout) && !plan.on_branch && *pushed;
    plan.pushed_as = checkout->shares_history || checkout->behind ? checkout->pushed_as : pushed;
    if (plan.on_branch) {
        plan_for_branch(checkout, &plan);
    } else {
        plan_for_base(sync, checkout, &plan);
    }
    return plan;
}

/* No merge can have been made while the base stands still, and a deleted branch says enough. */
static StageEnd read_pull(Flow *flow, void *state) {
    const Checkout *checkout = current(flow, state);
    SyncPlan plan = plan_of(flow, state, checkout);
    bool may_be_merged =
        plan.on_branch && !text_equal(plan.fetched->base_head, checkout->base_commit);
    return may_be_merged && workspace_read_pull(flow, checkout) ? STAGE_WAITS : STAGE_DONE;
}

/* If the forge will not say, the pull request is taken to be open. */
static StageEnd take_pull(Flow *flow, void *state, const Input *input) {
    Sync *sync = state;
    const PullState *pull = input->value;
    sync->pull_merged = pull && pull->merged;
    return STAGE_DONE;
}

static const Stage READ_PULL_STAGE = {"read_pull", .begin = read_pull, .take = take_pull,
                                      .recover = take_pull, .job = &JOB_FORGE_PULL};

/* The next pull request must not describe work that has been merged. */
static void start_afresh(SessionState *session, Checkout *checkout) {
    checkout->title = checkout->description = "";
    checkout->description_ms = 0;
    if (session->layers.count) {
        return; /* Other layers are described from the same log. */
    }
    EACH (other, session->checkouts) {
        if (*other->remote.pushed_commit) {
            return;
        }
    }
    bool in_turn = !text_empty(session->current.open_run);
    while (session->work.count > (in_turn ? 1 : 0)) {
        ARRAY_REMOVE(&session->work, session->work.items);
    }
}

static void note_remote(Checkout *checkout, const SyncPlan *plan) {
    RemoteState *remote = &checkout->remote;
    const char *head = plan->fetched->branch_commit;
    if (plan->on_branch && text_equal(plan->commit, head)) {
        remote->pull_request_owed |= remote->unconfirmed.count > 0;
        remote->kept_commit = head;
        if (*remote->pushed_commit || !text_equal(head, checkout->base_commit)) {
            remote->pushed_commit = head;
            remote->pushed_tree = plan->fetched->tree;
        }
        remote->unconfirmed = (PushMarks){0};
    } else if (plan->on_branch && !checkout->shares_history) {
        remote->kept_commit = remote->pushed_commit; /* Nothing says whose the commits are. */
    } else if (plan->branch_gone || (remote->direct && *plan->commit)) {
        remote->kept_commit = remote->pushed_commit = remote->pushed_tree = "";
    }
    remote->pull_request_over |= plan->branch_gone || plan->pull_merged;
    checkout->synced_commit = remote->kept_commit;
    checkout->pushed_as = "";
    checkout->behind = false;
    checkout->shares_history = true;
}

static void tell(Flow *flow, const Checkout *checkout, const SyncPlan *plan, const char *conflicts,
                 const char *saved_to) {
    const char *branch = plan->on_branch && !plan->takes_base
                             ? session_branch_of(flow->session, checkout)
                             : checkout->base;
    JsonMember event[] = {
        {"repo", json_string(checkout->repo)},
        {"path", json_string(checkout->path)},
        {"branch", json_string(branch)},
        {"commit", json_string(plan->commit)},
        {"conflicts", json_text_or_null(conflicts)},
        {"saved_to", json_text_or_null(saved_to)},
    };
    flow_event(flow, "repo.synced", JSON_FROM(event));
    SCOPED(Buf) news = {0};
    buf_printf(&news, "New commits of origin/%s, up to %.12s, have been merged into ./%s.", branch,
               plan->commit, checkout->path);
    if (*saved_to) {
        buf_printf(&news, " The work that conflicted with them is on the branch %s.", saved_to);
    }
    if (*conflicts) {
        buf_printf(
            &news,
            " These files have conflicts. Resolve them so that both sides' work is kept, and "
            "`git add` each:\n%s",
            conflicts);
    }
    workspace_notify(flow, buf_text(&news));
}

static void note_merge(Flow *flow, Checkout *checkout, const SyncPlan *plan,
                       const SyncResult *result, const char *rescue_branch) {
    bool saved = text_equal(result->outcome, SYNC_SAVED);
    bool moved = saved || text_equal(result->outcome, SYNC_MOVED);
    checkout->synced_ms = flow->now_ms;
    checkout->synced_to_base = !plan->on_branch;
    bool is_from_base = !plan->on_branch || plan->pull_merged;
    if (is_from_base && (moved || checkout->remote.direct)) {
        checkout->base_commit = plan->commit;
    }
    /* The earlier work is over if the base has it now, or if it was another session's. */
    if (is_from_base && moved &&
        (plan->branch_gone || plan->pull_merged || !flow->session->turn_count)) {
        start_afresh(flow->session, checkout);
    }
    tell(flow, checkout, plan, result->conflicts, saved ? rescue_branch : "");
    submodules_adopt(flow, checkout->path, plan->fetched);
}

/* The files now have what was fetched, so a set-up whose inputs have changed there is run again. */
static void follow_setup(Flow *flow, const Sync *sync, Checkout *checkout, const SyncPlan *plan) {
    const FetchResult *fetched = plan->fetched;
    bool is_in_files = plan->on_branch || (*plan->commit && !*fetched->branch_commit);
    bool is_known = *checkout->plan.source && *fetched->plan.source;
    if (sync->input.keeps_setup || !is_in_files || !is_known || checkout->submodule ||
        text_equal(fetched->setup, checkout->setup)) {
        return;
    }
    workspace_take_setup(flow, checkout, fetched);
    /* The agent may have written those files, and must get no command run that it may not run. */
    const SessionPolicy *policy = &flow->session->policy;
    if (policy->rules.count ||
        (*policy->otherwise && !text_equal(policy->otherwise, ACTION_ALLOW))) {
        workspace_notify(flow,
                         "The project's dependencies have changed, and have not been installed.");
    } else if (*checkout->setup) {
        checkout->setup_owed = checkout->setup_repeats = true;
    }
}

static StageEnd merge(Flow *flow, void *state) {
    const Sync *sync = state;
    Checkout *checkout = current(flow, sync);
    SyncPlan plan = plan_of(flow, sync, checkout);
    const FetchResult *fetched = plan.fetched;
    bool base_moved = !text_equal(fetched->commit, checkout->fetched_base) ||
                      !text_equal(fetched->base_head, checkout->fetched_head);
    if (!*plan.commit && !base_moved && !checkout_lags(checkout) &&
        text_equal(fetched->branch_commit, checkout->fetched_branch)) {
        checkout->fetched_ms = flow->now_ms;
        note_remote(checkout, &plan);
        follow_setup(flow, sync, checkout, &plan);
        return STAGE_DONE;
    }
    SyncRequest request = {
        .sandbox = workspace_target(flow),
        .ref = workspace_checkout_ref(flow, checkout),
        .bundle = fetched->bundle,
        .shallow = fetched->shallow,
        .base = *fetched->upstream ? fetched->upstream : checkout->base,
        .base_commit = *fetched->base_head ? fetched->base_head : fetched->commit,
        .branch = session_branch_of(flow->session, checkout),
        .branch_commit = fetched->branch_commit,
        .pushed_as = plan.pushed_as,
        .commit = plan.commit,
        .former = plan.former,
        .rescue_branch = sync->rescue_branch,
        .synced = plan.on_branch && !plan.takes_base ? checkout->synced_commit : "",
        .origin = checkout->repo,
        .origins = checkouts_origins(flow->session->checkouts, flow->arena),
    };
    workspace_step(flow, &JOB_SANDBOX_SYNC, &request, true);
    return STAGE_WAITS;
}

static StageEnd merged(Flow *flow, void *state, const Input *input) {
    Sync *sync = state;
    const SyncResult *result = input->value;
    Checkout *checkout = current(flow, sync);
    SyncPlan plan = plan_of(flow, sync, checkout);
    if (text_equal(result->outcome, SYNC_LACKING)) {
        if (sync->whole) {
            flow_fail(flow, "workspace_error", "the checkout cannot take in the remote's commits");
        }
        sync->whole = true;
        return SYNC_NEEDS_MORE;
    }
    /* One merge is made at a time, and none while another is unfinished. */
    bool is_busy = text_equal(result->outcome, SYNC_BUSY);
    bool owes_pin =
        plan.on_branch && pin_has_moved(checkout, plan.fetched) && (is_busy || !plan.takes_base);
    bool base_moved = *checkout->fetched_base && !owes_pin &&
                      !text_equal(plan.fetched->commit, checkout->fetched_base);
    if (base_moved && !text_equal(plan.commit, plan.fetched->commit) && !*checkout->pushed_as) {
        workspace_notify(flow,
                         arena_printf(flow->arena,
                                      "origin/%s of ./%s has new commits, which are not merged.",
                                      checkout->base, checkout->path));
    }
    checkout->fetched_base = owes_pin ? checkout->fetched_base : plan.fetched->commit;
    checkout->fetched_head = plan.fetched->base_head;
    checkout->fetched_branch = plan.fetched->branch_commit;
    checkout->fetched_ms = flow->now_ms;
    if (is_busy) {
        workspace_notify(flow,
                         arena_printf(flow->arena, "A merge or a rebase in ./%s is not finished.",
                                      checkout->path));
        return STAGE_DONE;
    }
    note_remote(checkout, &plan);
    if (!*result->conflicts) {
        follow_setup(flow, sync, checkout, &plan);
    }
    if (!text_equal(result->outcome, SYNC_UNCHANGED)) {
        note_merge(flow, checkout, &plan, result, sync->rescue_branch);
    }
    if (owes_pin) {
        current(flow, sync)->fetched_ms = FETCH_OWED;
    }
    return owes_pin ? SYNC_NEEDS_MORE : STAGE_DONE;
}

static const Stage MERGE_STAGE = {"merge", .begin = merge, .take = merged,
                                  .job = &JOB_SANDBOX_SYNC};

static StageEnd next_checkout(Flow *flow, void *state) {
    Sync *sync = state;
    sync->at++;
    sync->fetched = S("");
    sync->whole = sync->pull_merged = false;
    return STAGE_DONE;
}

static const Stage NEXT_CHECKOUT_STAGE = {"next_checkout", next_checkout};

static StageEnd finish(Flow *flow, void *state) {
    flow_succeed(flow, json_object());
    return STAGE_DONE;
}

static const Stage FINISH_STAGE = {"finish", finish};

/* A merge that was cut short has lost nothing, and can be made again. */
static StageEnd recover(Flow *flow, void *state, const Input *input) {
    Sync *sync = state;
    Strings mendable = STRINGS(ERR_SANDBOX_STOPPED, ERR_INTERRUPTED, ERR_WORKER_GONE);
    sync->unprepared = input->job == &JOB_SANDBOX_SYNC &&
                       strings_have(mendable, input->failure->code) &&
                       ++sync->restarts <= RESTARTS_MAX;
    return sync->unprepared ? SYNC_NEEDS_SANDBOX : STAGE_FAILED;
}

static const StageTable TABLE = {MOVES, COUNT_OF(MOVES), recover};

static void catch_up(Flow *flow, void *state, const Input *input) {
    Sync *sync = state;
    if (input->kind == INPUT_START) {
        sync->input = *(const SyncInput *)input->value;
        if (sync->input.has_no_agent) {
            sync->rescue_branch =
                arena_printf(flow->arena, "outboard/saved-%" PRId64, flow->now_ms);
        }
        stages_start(&TABLE, flow, sync, &sync->stage);
    } else if (input->kind != INPUT_LAST) {
        stages_take(&TABLE, flow, sync, &sync->stage, input);
    }
}

/* A run of the first release has no stage, and starts over with the checkout it had come to. */
static void sync_for_task(Flow *flow, void *state, const Input *input) {
    Sync *sync = state;
    if (*sync->stage || input->kind == INPUT_LAST) {
        catch_up(flow, sync, input);
        return;
    }
    sync->unprepared = true;
    SyncInput all = {INT64_MAX, .follows_base = true};
    all.has_no_agent =
        input->kind != INPUT_START || ((const SyncInput *)input->value)->has_no_agent;
    catch_up(flow, sync, &(Input){INPUT_START, &all});
}

static const WireField INPUT_FIELDS[] = {
    FIELD("since_ms", SyncInput, since_ms),         FIELD("follows_base", SyncInput, follows_base),
    FIELD("optional", SyncInput, optional),         FIELD("keeps_setup", SyncInput, keeps_setup),
    FIELD("has_no_agent", SyncInput, has_no_agent),
};
static const WireType INPUT = WIRE_TYPE(SyncInput, INPUT_FIELDS);

static const WireField FIELDS[] = {
    FIELD("stage", Sync, stage),
    STRUCT_FIELD("input", Sync, input, INPUT),
    FIELD("restarts", Sync, restarts),
    FIELD("at", Sync, at),
    FIELD("fetched", Sync, fetched),
    FIELD("whole", Sync, whole),
    FIELD("pull_merged", Sync, pull_merged),
    FIELD("rescue_branch", Sync, rescue_branch),
};
static const WireType STATE = WIRE_TYPE(Sync, FIELDS);

const Workflow CATCH_UP_WORKFLOW = {"catch-up",         1, &INPUT, &STATE, .quiet = true,
                                    .advance = catch_up};
const Workflow SYNC_WORKFLOW = {
    "sync", 2, &INPUT, &STATE, LANE_TURN, .quiet = true, .advance = sync_for_task};
