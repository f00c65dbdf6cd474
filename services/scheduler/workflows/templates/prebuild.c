/* Check out, set up, save. Only then is there a row, so a failed build changes nothing. */
#include "services/scheduler/workflows/sandbox/lifecycle.h"
#include "services/scheduler/workflows/sandbox/workspace.h"
#include "services/scheduler/workflows/workflows.h"

#define DEADLINE_MS (3 * HOUR_MS)

static void saved(Flow *flow, const SaveResult *result) {
    const Checkout *root = session_root(flow->session);
    const char *key =
        arena_printf(flow->arena, "%s %s", flow->session->sandbox.template.image, root->setup);
    flow_succeed(
        flow, json_pack("{so ss}", "snapshot",
                        lifecycle_record_template(flow, result, SNAPSHOT_PREBUILD, root->repo, key),
                        "commit", root->base_commit));
}

static void advance(Flow *flow, void *state, const Input *input) {
    if (input->kind == INPUT_LAST) {
        lifecycle_end_build(flow);
    } else if (deadline_passed(flow, input) || flow_pass_failure(flow, input) || flow->ending) {
        return;
    } else if (input->kind == INPUT_START) {
        deadline_set(flow, DEADLINE_MS);
        workspace_name_branch(flow, S("prebuild"));
        flow_child(flow, &PREPARE_WORKFLOW, &(PrepareInput){.building = true});
    } else if (input->kind == INPUT_CHILD) {
        lifecycle_save(flow, (StepOptions){0});
    } else {
        saved(flow, input->value);
    }
}

const Workflow PREBUILD_WORKFLOW = {
    .name = WORKFLOW_PREBUILD,
    .version = 1,
    .input = &WIRE_NOTHING,
    .state = &WIRE_NOTHING,
    .restartable = true,
    .advance = advance,
};
