/* It has no lane, so a turn that is under way goes by the new policy from its next call on. */
#include "common/base/clock.h"
#include "proto/session/inputs.h"
#include "services/scheduler/workflows/sandbox/lifecycle.h"
#include "services/scheduler/workflows/sandbox/workspace.h"
#include "services/scheduler/workflows/workflows.h"

/* For the commands ahead of a restart. */
#define DEADLINE_MS (3 * HOUR_MS)

static void adopt(Flow *flow, const PolicyInput *input) {
    SessionState *session = flow->session;
    if (input->policy.read_only != session->policy.read_only && session->head) {
        workspace_notify(flow, input->policy.read_only
                                   ? READ_ONLY_NOTICE " Any process that was running has ended."
                                   : "The workspace can be written to again. Any process that "
                                     "was running has ended.");
    }
    session->policy = input->policy;
    flow_event(
        flow, "policy.changed",
        json_pack("{so ss}", "policy", session_policy_json(&session->policy), "by", input->by));
}

static void advance(Flow *flow, void *state, const Input *input) {
    if (deadline_passed(flow, input) || flow_pass_failure(flow, input) || flow->ending) {
        return;
    }
    if (input->kind == INPUT_START) {
        deadline_set(flow, DEADLINE_MS);
        adopt(flow, input->value);
    }
    if (sandbox_is(flow, SANDBOX_RUNNING) && !workspace_obeys_policy(flow->session)) {
        workspace_prepare(flow, S(""));
    } else {
        flow_succeed(flow,
                     json_pack("{so}", "policy", session_policy_json(&flow->session->policy)));
    }
}

const Workflow POLICY_WORKFLOW = {
    .name = WORKFLOW_POLICY,
    .version = 1,
    .input = &WIRE_POLICY_INPUT,
    .state = &WIRE_NOTHING,
    .advance = advance,
};
