/* It has no lane, so a turn that is under way goes by the change from its next step on. */
#include "proto/session/inputs.h"
#include "services/scheduler/agent/context/budget.h"
#include "services/scheduler/workflows/workflows.h"

static void advance(Flow *flow, void *state, const Input *input) {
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
    .advance = advance,
};
