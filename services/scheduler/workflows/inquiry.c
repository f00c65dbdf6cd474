/* The workflows that only ask a forge. They need no sandbox, and work in an archived session. */
#include "proto/forge_runs.h"
#include "services/scheduler/workflows/workflows.h"

/* Somebody is waiting for the answer. */
#define LOOKUP_MAX_STARTS 2

typedef struct {
    Inquiry inquiry;
    int64_t at;  /* the checkout that is being asked about */
    Slice found; /* JSON */
} Asking;

static const WireField FIELDS[] = {
    STRUCT_FIELD(Asking, inquiry, WIRE_INQUIRY),
    FIELD(Asking, at),
    FIELD(Asking, found),
};
static const WireType STATE = WIRE_TYPE(Asking, FIELDS);

static void inquire(Flow *flow, void *state, const Input *input) {
    Asking *asking = state;
    const Inquiry *inquiry = &asking->inquiry;
    if (flow->ending || flow_pass_failure(flow, input)) {
        return;
    }
    OWNED(json_t) found =
        asking->found.len ? json_parse(asking->found, IGNORE_ERROR) : json_object();
    if (input->kind == INPUT_START) {
        asking->inquiry = *(const Inquiry *)input->value;
    } else if (input->job == &JOB_FORGE_PERMISSION) {
        const PermissionResult *result = input->value;
        json_object_set_new(found, "permission", json_string(result->permission));
    } else if (input->job == &JOB_FORGE_PULL) {
        json_object_set_new(found, "pull_request", pull_state_json(input->value));
    } else {
        json_object_set_new(found, "review", json_string(((const ForgeText *)input->value)->text));
    }
    asking->found = json_dump_in(flow->arena, found);
    const char *login = inquiry->login;
    bool permitted = !*login || text_equal(json_text_at(found, "permission"), PERMISSION_WRITE);
    if (*login && !json_at(found, "permission")) {
        flow_step(flow, &JOB_FORGE_PERMISSION, &(PermissionRequest){inquiry->repo, login},
                  (StepOptions){0});
    } else if (permitted && inquiry->number && !json_at(found, "pull_request")) {
        flow_step(flow, &JOB_FORGE_PULL, &(PullLookup){inquiry->repo, inquiry->number},
                  (StepOptions){0});
    } else if (permitted && inquiry->with_review && !json_at(found, "review")) {
        flow_step(flow, &JOB_FORGE_REVIEW, &(ReviewLookup){inquiry->repo, inquiry->number, login},
                  (StepOptions){0});
    } else {
        flow_succeed(flow, STEAL(found));
    }
}

const Workflow INQUIRY_WORKFLOW = {
    .name = WORKFLOW_INQUIRY,
    .version = 1,
    .input = &WIRE_INQUIRY,
    .state = &STATE,
    .quiet = true,
    .background = true,
    .advance = inquire,
};

static json_t *entry_of(const json_t *recorded, const Input *input) {
    json_t *entry = json_deep_copy(recorded);
    json_object_update_new(entry, pull_state_json(input->value ? input->value : &(PullState){0}));
    if (input->failure) {
        json_object_set_new(entry, "error", json_string(input->failure->code));
    }
    return entry;
}

static void list_pull_requests(Flow *flow, void *state, const Input *input) {
    Asking *asking = state;
    if (flow->ending) {
        return;
    }
    OWNED(json_t) list = input->kind == INPUT_START ? session_pull_requests(flow->session)
                                                    : json_parse(asking->found, IGNORE_ERROR);
    if (input->kind == INPUT_STEP) {
        size_t at = (size_t)asking->at++;
        json_array_set_new(list, at, entry_of(json_array_get(list, at), input));
    }
    const json_t *next = json_array_get(list, (size_t)asking->at);
    if (!next) {
        flow_succeed(flow, json_pack("{sO}", "pull_requests", list));
        return;
    }
    asking->found = json_dump_in(flow->arena, list);
    PullLookup lookup = {json_text_at(next, "repo"), json_int_at(next, "number"), true};
    flow_step(flow, &JOB_FORGE_PULL, &lookup, (StepOptions){.max_starts = LOOKUP_MAX_STARTS});
}

const Workflow PULL_REQUESTS_WORKFLOW = {
    .name = WORKFLOW_PULL_REQUESTS,
    .version = 1,
    .input = &WIRE_NOTHING,
    .state = &STATE,
    .quiet = true,
    .background = true,
    .advance = list_pull_requests,
};
