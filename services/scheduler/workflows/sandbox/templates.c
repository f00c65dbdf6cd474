/*
 * The builds of what sandboxes start from: base images and prebuilds. An image is saved before its
 * smoke test, and listed only after passing that.
 */
#include "common/base/asset.h"
#include "services/scheduler/flow/workflows.h"
#include "services/scheduler/workflows/sandbox/lifecycle.h"

#define DEADLINE_MS (6 * HOUR_MS)
#define CHECK_TIMEOUT_S 600

extern const Assets SCHEDULER_ASSETS;

/* The stored values must never change. */
typedef enum {
    STAGE_BLANK = 0,
    STAGE_LAYERS = 1,
    STAGE_FILL = 2,
    STAGE_ADAPT = 3,
    STAGE_AS_ROOT = 4,
    STAGE_SCRIPT = 5,
    STAGE_AT_REST = 6,
    STAGE_SAVE = 7,
    STAGE_AWAKE = 8,
    STAGE_CHECK = 9,
    STAGE_SMOKE_TEST = 10,
    STAGE_DONE = 11,
} BuildStage;

typedef struct {
    ImageInput input;
    int64_t stage;
    int64_t layers_done;
    Slice saved; /* This is a SaveResult. */
} Build;

static const WireField FIELDS[] = {
    STRUCT_FIELD("input", Build, input, WIRE_IMAGE_INPUT),
    FIELD("stage", Build, stage),
    FIELD("layers_done", Build, layers_done),
    FIELD("saved", Build, saved),
};
static const WireType STATE = WIRE_TYPE(Build, FIELDS);

static bool is_owed(const Build *build) {
    const ImageInput *image = &build->input;
    bool has_base = image->layers.count || *image->parent;
    switch ((BuildStage)build->stage) {
    case STAGE_BLANK:
    case STAGE_ADAPT:
        return !*image->parent;
    case STAGE_LAYERS:
        return build->layers_done < (int64_t)image->layers.count;
    case STAGE_FILL:
        return !has_base;
    case STAGE_AS_ROOT:
    case STAGE_SCRIPT:
        return has_base && *image->script;
    case STAGE_SMOKE_TEST:
        return *image->smoke_test != '\0';
    default:
        return true;
    }
}

static void prepare_as(Flow *flow, const Build *build, const char *mode) {
    const char *parent = *build->input.parent ? build->input.parent : NO_IMAGE;
    flow_child(flow, &PREPARE_WORKFLOW, &(PrepareInput){.building = true, parent, mode});
}

/* The image's variables become the script's arguments. */
static void adapt(Flow *flow, const ImageInput *image) {
    SCOPED(Buf) command = {0};
    buf_add(&command, S("set --"));
    EACH (variable, image->env) {
        buf_add_byte(&command, ' ');
        shell_quote(&command, slice_of(*variable));
    }
    buf_printf(&command, "\n%s", asset_get(&SCHEDULER_ASSETS, "adapt_image.sh").data);
    workspace_exec(flow, buf_text(&command), CHECK_TIMEOUT_S);
}

static void run_strictly(Flow *flow, const char *script, int64_t timeout_s) {
    workspace_exec(flow, arena_printf(flow->arena, "set -e; %s", script), timeout_s);
}

static void promote(Flow *flow, const Build *build) {
    const ImageInput *image = &build->input;
    const SaveResult *saved =
        wire_decode(flow->arena, JOB_SANDBOX_SAVE.result, build->saved, IGNORE_ERROR);
    json_t *snapshot =
        lifecycle_record_template(flow, saved, SNAPSHOT_IMAGE, image->name, image->version);
    flow_succeed(flow, json_pack("{ss ss so}", "name", image->name, "version", image->version,
                                 "snapshot", snapshot));
}

static void proceed(Flow *flow, Build *build) {
    const ImageInput *image = &build->input;
    while (!is_owed(build)) {
        build->stage++;
    }
    switch ((BuildStage)build->stage) {
    case STAGE_BLANK:
        prepare_as(flow, build, MODE_IMPORT);
        break;
    case STAGE_LAYERS:
        workspace_step(
            flow, &JOB_SANDBOX_UNPACK,
            &(UnpackRequest){workspace_target(flow), image->layers.items[build->layers_done].parts},
            true);
        break;
    case STAGE_FILL:
    case STAGE_SCRIPT:
        run_strictly(flow, image->script, COMMAND_MAX_TIMEOUT_S);
        break;
    case STAGE_ADAPT:
        adapt(flow, image);
        break;
    case STAGE_AS_ROOT:
        prepare_as(flow, build, MODE_ROOT);
        break;
    case STAGE_AT_REST:
    case STAGE_AWAKE: /* Some providers stop a sandbox to save it. */
        prepare_as(flow, build, MODE_PLAIN);
        break;
    case STAGE_SAVE:
        lifecycle_save(flow, (StepOptions){0});
        break;
    case STAGE_CHECK:
        workspace_exec(flow, asset_get(&SCHEDULER_ASSETS, "check_image.sh").data, CHECK_TIMEOUT_S);
        break;
    case STAGE_SMOKE_TEST:
        run_strictly(flow, image->smoke_test, CHECK_TIMEOUT_S);
        break;
    case STAGE_DONE:
        promote(flow, build);
        break;
    }
}

static bool command_passed(Flow *flow, const Build *build, const ExecResult *result) {
    bool testing = build->stage >= STAGE_CHECK;
    const char *complaint =
        exec_complaint(flow->arena, testing ? "the smoke test" : "the build", result);
    if (complaint) {
        flow_fail(flow, testing ? "smoke_test_failed" : "build_failed", complaint);
    }
    return !complaint;
}

static void advance(Flow *flow, void *state, const Input *input) {
    Build *build = state;
    if (input->kind == INPUT_LAST) {
        lifecycle_end_build(flow);
    }
    if (flow->ending || deadline_passed(flow, input) || flow_pass_failure(flow, input) ||
        (input->job == &JOB_SANDBOX_EXEC && !command_passed(flow, build, input->value))) {
        return;
    }
    if (input->kind == INPUT_START) {
        build->input = *(const ImageInput *)input->value;
        deadline_set(flow, DEADLINE_MS);
    } else if (input->job == &JOB_SANDBOX_UNPACK) {
        build->layers_done++;
    } else {
        build->stage++;
    }
    if (input->job == &JOB_SANDBOX_SAVE) {
        build->saved = wire_encode_in(flow->arena, input->job->result, input->value);
        /* If it fails its test, only this row's expiry has the provider delete it. */
        lifecycle_record(flow, input->value, (TurnEnd){0});
    }
    proceed(flow, build);
}

const Workflow IMAGE_WORKFLOW = {
    .name = WORKFLOW_IMAGE,
    .version = 1,
    .input = &WIRE_IMAGE_INPUT,
    .state = &STATE,
    .restartable = true,
    .advance = advance,
};

/* A prebuild is checked out, set up and saved. Only then is it listed, so a failure changes
 * nothing. */

#define PREBUILD_DEADLINE_MS (3 * HOUR_MS)

static void list_prebuild(Flow *flow, const SaveResult *result) {
    const Checkout *root = session_root(flow->session);
    const char *key =
        arena_printf(flow->arena, "%s %s", flow->session->sandbox.template.image, root->setup);
    flow_succeed(
        flow, json_pack("{so ss}", "snapshot",
                        lifecycle_record_template(flow, result, SNAPSHOT_PREBUILD, root->repo, key),
                        "commit", root->base_commit));
}

static void prebuild(Flow *flow, void *state, const Input *input) {
    if (input->kind == INPUT_LAST) {
        lifecycle_end_build(flow);
    } else if (deadline_passed(flow, input) || flow_pass_failure(flow, input) || flow->ending) {
        return;
    } else if (input->kind == INPUT_START) {
        deadline_set(flow, PREBUILD_DEADLINE_MS);
        workspace_name_branch(flow, S("prebuild"));
        flow_child(flow, &PREPARE_WORKFLOW, &(PrepareInput){.building = true});
    } else if (input->kind == INPUT_CHILD) {
        lifecycle_save(flow, (StepOptions){0});
    } else {
        list_prebuild(flow, input->value);
    }
}

const Workflow PREBUILD_WORKFLOW = {
    .name = WORKFLOW_PREBUILD,
    .version = 1,
    .input = &WIRE_NOTHING,
    .state = &WIRE_NOTHING,
    .restartable = true,
    .advance = prebuild,
};
