/*
 * The stages of `publish` that move a checkout in its stack, once the layer that it is on has been
 * published. On the way, it stops at each layer whose base has changed, and that is published too.
 */
#include "services/scheduler/flow/workspace.h"
#include "services/scheduler/workflows/publish/stages.h"

/* A merge of the base waits for edits that are in its way, which a process may go on making. */
#define STAYS_MAX 12
#define SWITCHES_MAX (STAYS_MAX + 3 * LAYERS_MAX)

bool has_live_stack(const SessionState *session) {
    EACH (checkout, session->checkouts) {
        PullStack stack = stack_of(session->layers, checkout);
        if (stack_has_others(&stack)) {
            return true;
        }
    }
    return false;
}

static StageEnd link_stack(Flow *flow, void *state) {
    return workspace_sync_stacks(flow, (SyncStackInput){.leaves_files = true}) ? STAGE_WAITS
                                                                               : STAGE_DONE;
}

const Stage LINK_STACK_STAGE = {"link_stack", .begin = link_stack, .child = &SYNC_STACK_WORKFLOW};

/* Returns the layer that the checkout is bound for, or NULL if it is to stay as it is. */
static Checkout *destination(const PullStack *stack, const StackMove *move) {
    if (!move->wanted) {
        return stack->count > 1 ? stack_top(stack) : NULL;
    }
    if (!text_equal(stack->current->path, move->path)) {
        return NULL;
    }
    return *move->branch ? stack_top(stack) : stack_at(stack, move->level);
}

static Checkout *next_stop(const PullStack *stack, Checkout *last, bool may_stay) {
    const Checkout *current = stack->current;
    Checkout *above = stack_above(stack, current);
    if (above && layer_is_live(current) && *current->remote.pushed_commit) {
        above->base_owed |= !text_equal(above->base_commit, current->remote.pushed_commit);
    }
    for (size_t i = 0; i < stack->count && stack->items[i]->level <= last->level; i++) {
        Checkout *layer = stack->items[i];
        if (layer_awaits_base(layer) && (layer != current || may_stay)) {
            return layer;
        }
    }
    return last;
}

static bool grow(Flow *flow, Checkout *checkout, const char *branch) {
    if (!*checkout->remote.pull_request_url || !*checkout->remote.pushed_commit) {
        flow_fail(flow, "nothing_to_stack_on",
                  "The present branch has no changes, so there is no pull request to stack on. "
                  "What you change next gets one without this tool.");
        return false;
    }
    checkout->remote.branch = session_branch_of(flow->session, checkout);
    stack_grow(&flow->session->layers, checkout, branch, flow->arena);
    return true;
}

/* Returns whether the checkout must now be synced, to finish what this has begun. */
static bool advance_checkout(Flow *flow, Publish *publish, Checkout *checkout) {
    const StackMove *move = &publish->input.move;
    PullStack stack = stack_of(flow->session->layers, checkout);
    Checkout *last = destination(&stack, move);
    if (!last) {
        return false;
    }
    if (move->wanted && !*move->branch && !layer_is_live(last)) {
        flow_fail(flow, "pull_request_ended", "That one has been merged, or its branch deleted.");
        return false;
    }
    bool may_stay = publish->stays < STAYS_MAX;
    Checkout *next = next_stop(&stack, last, may_stay);
    bool merges = next == checkout && layer_awaits_base(checkout) && may_stay;
    if (next == checkout && !merges && !*move->branch) {
        return false;
    }
    /* A layer is left only once the sandbox's branch is at what was pushed. */
    if (merges || checkout_lags(checkout)) {
        publish->stays++;
        return true;
    }
    if (next == checkout) {
        publish->arrived = grow(flow, checkout, move->branch);
        return publish->arrived;
    }
    publish->arrived = move->wanted && !*move->branch && next == last;
    stack_enter(&stack, next);
    return true;
}

static StageEnd switch_layer(Flow *flow, void *state) {
    Publish *publish = state;
    if (!session_opens_pull_requests(flow->session)) {
        if (publish->input.move.wanted) {
            flow_fail(flow, "read_only", "The session has been made read-only.");
        }
        return STAGE_DONE;
    }
    EACH (checkout, flow->session->checkouts) {
        if (!checkout->present || !advance_checkout(flow, publish, checkout)) {
            continue;
        }
        if (++publish->switches > SWITCHES_MAX) {
            flow_fail(flow, "workspace_error", "the stack does not come to rest");
            return STAGE_DONE;
        }
        checkout->fetched_ms = 0;
        publish->changes.tree = "";
        return workspace_catch_up(flow, (SyncInput){publish->began_ms}) ? STAGE_WAITS : STAGE_DONE;
    }
    return STAGE_DONE;
}

static StageEnd switched(Flow *flow, void *state, const Input *input) {
    const Publish *publish = state;
    if (!publish->arrived) {
        return PUBLISH_SWITCHED;
    }
    /* If the sandbox is lost in the rest of the turn, it should come back on this layer. */
    flow_sequel(flow, &CHECKPOINT_WORKFLOW, &(CheckpointInput){0});
    return STAGE_DONE;
}

const Stage SWITCH_LAYER_STAGE = {"switch_layer", .begin = switch_layer, .take = switched,
                                  .child = &CATCH_UP_WORKFLOW};
