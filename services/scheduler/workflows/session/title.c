/* Until this ends, and if it fails, a session goes by the first line of its first message. */
#include "common/base/clock.h"
#include "services/scheduler/agent/context/budget.h"
#include "services/scheduler/agent/context/prompts.h"
#include "services/scheduler/workflows/workflows.h"

#define DEADLINE_MS (5 * MINUTE_MS)

static const WireField FIELDS[] = {FIELD("task", TitleInput, task)};
static const WireType INPUT = WIRE_TYPE(TitleInput, FIELDS);

static void advance(Flow *flow, void *state, const Input *input) {
    if (input->kind == INPUT_START) {
        Message message = title_request(flow->arena, ((const TitleInput *)input->value)->task);
        ModelRequest request = turn_request(flow->session, PURPOSE_TITLE);
        request.aside = (Messages){&message, 1};
        request.light = true;
        flow_step(flow, &JOB_MODEL_CALL, &request, (StepOptions){.max_starts = 1});
        deadline_set(flow, DEADLINE_MS);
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
    .input = &INPUT,
    .state = &WIRE_NOTHING,
    .quiet = true,
    .background = true,
    .restartable = true,
    .advance = advance,
};
