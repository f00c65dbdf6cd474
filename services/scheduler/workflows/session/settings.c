/*
 * The workflows that change a session's settings. None has a lane, so a turn that is under way goes
 * by a change from its next step on.
 */
#include "services/scheduler/agent/context/budget.h"
#include "services/scheduler/agent/context/prompts.h"
#include "services/scheduler/flow/network.h"
#include "services/scheduler/flow/workflows.h"
#include "services/scheduler/workflows/sandbox/lifecycle.h"

static void amend(Flow *flow, void *state, const Input *input) {
    if (input->kind != INPUT_START) {
        return;
    }
    const AmendInput *change = input->value;
    SessionState *session = flow->session;
    json_t *event = json_pack("{ss}", "by", change->by);
    if (*change->title) {
        session->title = change->title;
        json_object_set_new(event, "title", json_string(change->title));
    }
    if (*change->model) {
        if (!text_equal(change->model, turn_model(session))) {
            flow_abandon_waits(flow, session->current.open_run, MODEL_STREAM);
        }
        session->model = change->model;
        session->model_is_default = false;
        session->current.model = "";
        json_object_set_new(event, "model", json_string(change->model));
    }
    if (change->sets_effort) {
        session->effort = change->effort;
        session->current.effort = "";
        json_object_set_new(event, "effort", json_text_or_null(change->effort));
    }
    if (change->sets_budget) {
        session->budget = change->budget;
        json_object_set_new(event, "budget", budget_json(&change->budget));
    }
    if (change->sets_check) {
        session->check = change->check;
        session_root(session)->checked_tree = "";
        json_object_set_new(event, "check", check_describe(&change->check));
    }
    if (*change->model || change->sets_effort || change->sets_budget || change->sets_check) {
        session_forget_opening(session);
    }
    flow_event(flow, "session.amended", event);
    flow_succeed(flow, json_object());
}

const Workflow AMEND_WORKFLOW = {
    .name = WORKFLOW_AMEND,
    .version = 1,
    .input = &WIRE_AMEND_INPUT,
    .state = &WIRE_NOTHING,
    .quiet = true,
    .background = true,
    .advance = amend,
};

/*
 * Stores a new network policy, if it is given one, and sends the policy to a running sandbox. Like
 * any job, that one carries the session's secrets. Any other sandbox gets both as it starts.
 */

static void set_network(Flow *flow, const ConfigureInput *input) {
    NetworkPolicy *policy = &flow->session->network;
    policy->closed = session_may_be_tainted(flow->session) || input->network.closed;
    policy->closes = true;
    policy->mode = input->network.mode;
    policy->hosts = input->network.hosts;
    policy->revision++;
    network_log_change(flow, input->by);
}

static void change_network(Flow *flow, const ConfigureInput *input) {
    Error err;
    if (input->sets_network) {
        set_network(flow, input);
    } else if (!network_allow(flow, input->allows, input->by, &err)) {
        flow_fail(flow, ERR_TOO_LARGE, arena_text(flow->arena, slice_of(err.message)));
    }
}

static void configure(Flow *flow, void *state, const Input *input) {
    SessionState *session = flow->session;
    if (flow_pass_failure(flow, input) || flow->ending) {
        return;
    }
    if (input->kind == INPUT_START) {
        change_network(flow, input->value);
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
    .advance = configure,
};

/* This leaves time for the commands that are ahead of a restart. */
#define POLICY_DEADLINE_MS (3 * HOUR_MS)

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

static void change_policy(Flow *flow, void *state, const Input *input) {
    if (deadline_passed(flow, input) || flow_pass_failure(flow, input) || flow->ending) {
        return;
    }
    if (input->kind == INPUT_START) {
        deadline_set(flow, POLICY_DEADLINE_MS);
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
    .advance = change_policy,
};

/* Until this ends, and if it fails, a session goes by the first line of its first message. */

#define TITLE_DEADLINE_MS (5 * MINUTE_MS)

static const WireField TITLE_FIELDS[] = {FIELD("task", TitleInput, task)};
static const WireType TITLE_INPUT = WIRE_TYPE(TitleInput, TITLE_FIELDS);

static void make_title(Flow *flow, void *state, const Input *input) {
    if (input->kind == INPUT_START) {
        Message message = title_request(flow->arena, ((const TitleInput *)input->value)->task);
        ModelRequest request = turn_request(flow->session, PURPOSE_TITLE);
        request.aside = (Messages){&message, 1};
        request.light = true;
        flow_step(flow, &JOB_MODEL_CALL, &request, (StepOptions){.max_starts = 1});
        deadline_set(flow, TITLE_DEADLINE_MS);
        return;
    }
    const char *title = input->value ? title_from(flow->arena, input->value) : "";
    if (*title && !*flow->session->title) {
        flow->session->title = title;
        flow_event(flow, "session.titled", json_pack("{ss}", "title", title));
    }
    flow_succeed(flow, json_object());
}

const Workflow TITLE_WORKFLOW = {
    .name = "title",
    .version = 1,
    .input = &TITLE_INPUT,
    .state = &WIRE_NOTHING,
    .quiet = true,
    .background = true,
    .restartable = true,
    .advance = make_title,
};
