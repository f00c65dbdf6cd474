/*
 * Stores a new network policy, if it is given one, and sends the policy to a running sandbox. Like
 * any job, that one carries the session's secrets. Any other sandbox gets both as it starts.
 */
#include "proto/session/inputs.h"
#include "services/scheduler/workflows/sandbox/lifecycle.h"
#include "services/scheduler/workflows/sandbox/network.h"
#include "services/scheduler/workflows/sandbox/workspace.h"
#include "services/scheduler/workflows/workflows.h"

static void set_policy(Flow *flow, const ConfigureInput *input) {
    NetworkPolicy *policy = &flow->session->network;
    policy->closed = session_may_be_tainted(flow->session) || input->network.closed;
    policy->closes = true;
    policy->mode = input->network.mode;
    policy->hosts = input->network.hosts;
    policy->revision++;
    network_log_change(flow, input->by);
}

static void begin(Flow *flow, const ConfigureInput *input) {
    Error err;
    if (input->sets_network) {
        set_policy(flow, input);
    } else if (!network_allow(flow, input->allows, input->by, &err)) {
        flow_fail(flow, ERR_TOO_LARGE, arena_text(flow->arena, slice_of(err.message)));
    }
}

static void advance(Flow *flow, void *state, const Input *input) {
    SessionState *session = flow->session;
    if (flow_pass_failure(flow, input) || flow->ending) {
        return;
    }
    if (input->kind == INPUT_START) {
        begin(flow, input->value);
    }
    if (input->kind == INPUT_START && sandbox_is(flow, SANDBOX_RUNNING)) {
        ConfigureRequest request = {workspace_target(flow), session->network};
        workspace_step(flow, &JOB_SANDBOX_CONFIGURE, &request, false);
    } else {
        flow_succeed(flow, json_pack("{so}", "network", network_policy_json(&session->network)));
    }
}

const Workflow CONFIGURE_WORKFLOW = {
    .name = WORKFLOW_CONFIGURE,
    .version = 1,
    .input = &WIRE_CONFIGURE_INPUT,
    .state = &WIRE_NOTHING,
    .quiet = true,
    .background = true,
    .advance = advance,
};
