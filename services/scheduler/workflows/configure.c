/*
 * Stores a new network policy, if it is given one, and sends the policy to a running sandbox. Like
 * any job, that one carries the session's secrets. Any other sandbox gets both as it starts.
 */
#include "services/scheduler/workflows/lifecycle.h"
#include "services/scheduler/workflows/workflows.h"
#include "services/scheduler/workflows/workspace.h"

static void set_policy(Flow *flow, const ConfigureInput *input) {
    NetworkPolicy *policy = &flow->session->network;
    *policy = (NetworkPolicy){input->network.mode, input->network.hosts, policy->revision + 1};
    json_t *event = network_policy_json(policy);
    json_object_set_new(event, "by", json_string(input->by));
    flow_event(flow, "network.changed", event);
}

static void advance(Flow *flow, void *state, const Input *input) {
    SessionState *session = flow->session;
    if (flow_pass_failure(flow, input) || flow->ending) {
        return;
    }
    if (input->kind == INPUT_START && ((const ConfigureInput *)input->value)->sets_network) {
        set_policy(flow, input->value);
    }
    if (input->kind == INPUT_START && life_is(flow, SANDBOX_RUNNING)) {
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
