/* The workflows that only ask a forge. They need no sandbox, and work in an archived session. */
#include "proto/messages/forge_runs.h"
#include "services/scheduler/flow/workflows.h"

typedef struct {
    Inquiry inquiry;
    int64_t at;  /* This is the index of the next other repository. */
    Slice found; /* This is JSON. */
} InquiryState;

static const WireField FIELDS[] = {
    STRUCT_FIELD("inquiry", InquiryState, inquiry, WIRE_INQUIRY),
    FIELD("at", InquiryState, at),
    FIELD("found", InquiryState, found),
};
static const WireType STATE = WIRE_TYPE(InquiryState, FIELDS);

static void ask_permission(Flow *flow, const char *repo, const char *login) {
    flow_step(flow, &JOB_FORGE_PERMISSION, &(PermissionRequest){repo, login}, (StepOptions){0});
}

/* Returns false if another repository has to be asked about first. */
static bool take_permission(Flow *flow, InquiryState *progress, const PermissionResult *result,
                            json_t *found) {
    Strings others = progress->inquiry.other_repos;
    const char *permission = result ? result->permission : PERMISSION_NONE;
    bool writes = text_equal(permission, PERMISSION_WRITE);
    if (writes && (size_t)progress->at < others.count) {
        ask_permission(flow, others.items[progress->at++], progress->inquiry.login);
        return false;
    }
    json_object_set_new(found, "permission", json_string(permission));
    if (!writes && progress->at) {
        json_object_set_new(found, "barred_from", json_string(others.items[progress->at - 1]));
    }
    return true;
}

static void inquire(Flow *flow, void *state, const Input *input) {
    InquiryState *progress = state;
    const Inquiry *inquiry = &progress->inquiry;
    /* A forge does not say who may write to a repository that we can only read. */
    bool untold = input->failure && input->job == &JOB_FORGE_PERMISSION && progress->at &&
                  !input->failure->transient;
    if (flow->ending || (!untold && flow_pass_failure(flow, input))) {
        return;
    }
    OWNED(json_t) found =
        progress->found.len ? json_parse(progress->found, IGNORE_ERROR) : json_object();
    if (input->kind == INPUT_START) {
        progress->inquiry = *(const Inquiry *)input->value;
    } else if (input->job == &JOB_FORGE_PERMISSION) {
        if (!take_permission(flow, progress, input->value, found)) {
            return;
        }
    } else if (input->job == &JOB_FORGE_PULL) {
        const PullState *pull = input->value;
        json_object_set_new(found, "pull_request", pull_state_json(pull));
        json_object_set_new(found, "number", json_integer(pull->number));
        bool may_be_orphan =
            inquiry->finds_orphan && text_equal(pull->state, "closed") && !pull->merged;
        if (may_be_orphan || (inquiry->tries_merge && text_equal(pull->state, "open"))) {
            progress->found = json_dump_in(flow->arena, found);
            MergeTrial trial = {inquiry->repo, pull->base, pull->head_branch, may_be_orphan};
            flow_step(flow, &JOB_GIT_TRY_MERGE, &trial, (StepOptions){0});
            return;
        }
    } else if (input->job == &JOB_GIT_TRY_MERGE) {
        const MergeTrialResult *tried = input->value;
        json_object_set_new(found, "conflicts", json_boolean(tried->conflicts));
        json_object_set_new(found, "orphaned",
                            json_boolean(tried->base_gone && !tried->branch_gone));
    }
    progress->found = json_dump_in(flow->arena, found);
    const char *login = inquiry->login;
    bool permitted = !*login || text_equal(json_text_at(found, "permission"), PERMISSION_WRITE);
    if (*login && !json_at(found, "permission")) {
        ask_permission(flow, inquiry->repo, login);
    } else if (permitted && (inquiry->number || *inquiry->commit) &&
               !json_at(found, "pull_request")) {
        PullLookup lookup = {inquiry->repo, inquiry->number, .commit = inquiry->commit};
        flow_step(flow, &JOB_FORGE_PULL, &lookup, (StepOptions){0});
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

static void list_pull_requests(Flow *flow, void *state, const Input *input) {
    flow_succeed(flow, json_pack("{so}", "pull_requests", session_pull_requests(flow->session)));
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
