#include "services/scheduler/flow/workspace.h"

#include "proto/messages/forge_jobs.h"
#include "services/scheduler/flow/branch_name.h"
#include "services/scheduler/flow/workflows.h"

#define COMPLAINT_OUTPUT_BYTES KIB
#define READ_PULL_MAX_STARTS 2
#define NOTICES_KEPT_BYTES (4 * KIB)

static int64_t next_stamp_ms(const Flow *flow) {
    WriteStamps writes = flow->session->sandbox.writes;
    return max_int(flow->now_ms, writes.count ? writes.items[writes.count - 1].ms + 1 : 0);
}

SandboxTarget workspace_target(const Flow *flow) {
    const SandboxState *sandbox = &flow->session->sandbox;
    return (SandboxTarget){sandbox->id, sandbox->incarnation, flow->session->ports,
                           next_stamp_ms(flow), sandbox->writes};
}

static void note_write(Flow *flow) {
    SandboxState *sandbox = &flow->session->sandbox;
    WriteStamp stamp = {next_stamp_ms(flow)};
    if (sandbox->writes.count >= WRITE_STAMPS_KEPT) {
        ARRAY_REMOVE(&sandbox->writes, sandbox->writes.items);
    }
    *ARRAY_PUSH(flow->arena, &sandbox->writes) = stamp;
    sandbox->unsaved = true;
}

int64_t workspace_step(Flow *flow, const JobType *job, const void *request, bool writes) {
    StepOptions options = {flow->session->sandbox.driver, .writes = writes, .peer_known = true};
    /* Its last driver would say the same, but may have gone away since. */
    if (sandbox_is(flow, SANDBOX_HIBERNATING) || sandbox_is(flow, SANDBOX_HIBERNATED)) {
        return flow_failed_step(flow, job, request, options,
                                (Failure){ERR_SANDBOX_STOPPED, "the sandbox is asleep"});
    }
    int64_t number = flow_step(flow, job, request, options);
    if (writes) {
        note_write(flow);
    }
    return number;
}

CheckoutRef workspace_checkout_ref(const Flow *flow, const Checkout *checkout) {
    /* Where the work is pushed to the base itself, the merge base would swallow it. */
    bool on_base = text_equal(checkout->remote.branch, checkout->base);
    CheckoutRef ref = {checkout->path, checkout->base_commit, on_base ? "" : checkout->base,
                       .branch = session_branch_of(flow->session, checkout)};
    EACH (inner, flow->session->checkouts) {
        if (inner->present && checkouts_above(flow->session->checkouts, inner->path) == checkout) {
            strings_add(flow->arena, &ref.inner, checkout_path_from(checkout->path, inner->path));
        }
    }
    return ref;
}

CaptureRequest workspace_capture_request(const Flow *flow) {
    CaptureRequest request = {workspace_target(flow),
                              .former_patch = session_root(flow->session)->changes.patch};
    EACH (checkout, flow->session->checkouts) {
        if (checkout->present || checkout == session_root(flow->session)) {
            CheckoutRef ref = workspace_checkout_ref(flow, checkout);
            *ARRAY_PUSH(flow->arena, &request.checkouts) = ref;
        }
    }
    return request;
}

void workspace_keep_changes(Flow *flow, const Changes *changes) {
    Checkout *root = session_root(flow->session);
    root->changes = *changes;
    root->changes.checkouts.count = 0;
    root->changes.tests = (TestChanges){0};
    EACH (work, changes->checkouts) {
        Checkout *checkout = checkouts_at(flow->session->checkouts, work->path);
        if (checkout && *checkout->repo && *work->base_commit) {
            checkout->base_commit = work->base_commit;
        }
    }
}

bool workspace_must_sync(const SessionState *session, const Checkout *checkout, int64_t since_ms) {
    if (!*checkout->repo || *checkout->upload || !checkout->present || session->policy.read_only) {
        return false;
    }
    return checkout->fetched_ms < since_ms || checkout_lags(checkout);
}

bool workspace_read_pull(Flow *flow, const Checkout *checkout) {
    const RemoteState *remote = &checkout->remote;
    if (!*remote->pull_request_url || remote->pull_request_over || !session_pushes(flow->session) ||
        !text_empty(flow->session->side_of) ||
        stack_of(flow->session->layers, checkout).count > 1) {
        return false;
    }
    flow_step(flow, &JOB_FORGE_PULL, &(PullLookup){checkout->repo, remote->pull_request_number},
              (StepOptions){.max_starts = READ_PULL_MAX_STARTS, .peer_known = true});
    return true;
}

bool workspace_catch_up(Flow *flow, SyncInput input) {
    EACH (checkout, flow->session->checkouts) {
        if (workspace_must_sync(flow->session, checkout, input.since_ms)) {
            flow_child(flow, &CATCH_UP_WORKFLOW, &input);
            return true;
        }
    }
    return false;
}

bool workspace_sync_stacks(Flow *flow, SyncStackInput input) {
    return flow->session->layers.count && flow_child(flow, &SYNC_STACK_WORKFLOW, &input);
}

void workspace_log_changes(Flow *flow, const char *type) {
    Checkout *root = session_root(flow->session);
    const Changes *changes = &root->changes;
    root->logged_patch = changes->patch;
    JsonMember event[] = {
        {"changed", json_boolean(!text_empty(changes->patch))},
        {"tree", json_string(changes->tree)},
        {"summary", json_string(changes->summary)},
        {"patch", json_text_or_null(changes->patch)},
    };
    flow_event(flow, type, JSON_FROM(event));
}

void workspace_log_news(Flow *flow) {
    const Checkout *root = session_root(flow->session);
    if (!text_equal(root->changes.patch, root->logged_patch)) {
        workspace_log_changes(flow, "changes.seen");
    }
}

void workspace_exec(Flow *flow, const char *command, int64_t timeout_s) {
    ExecRequest request = {workspace_target(flow), command, timeout_s};
    workspace_step(flow, &JOB_SANDBOX_EXEC, &request, true);
}

const ExecResult *exec_result(const Input *input) {
    static const ExecResult INTERRUPTED = {.exit_code = -1, .ending = ERR_INTERRUPTED};
    bool interrupted = input->failure && text_equal(input->failure->code, ERR_INTERRUPTED);
    return interrupted ? &INTERRUPTED : input->value;
}

bool exec_succeeded(const ExecResult *result) {
    return text_equal(result->ending, ENDING_EXITED) && result->exit_code == 0 &&
           text_empty(result->limit);
}

const char *exec_complaint(Arena *arena, const char *what, const ExecResult *result) {
    if (exec_succeeded(result)) {
        return NULL;
    }
    SCOPED(Buf) text = {0};
    bool exited = text_equal(result->ending, ENDING_EXITED);
    if (exited && result->exit_code == 0) {
        buf_printf(&text, "%s ran into a limit of the sandbox (%s)", what, result->limit);
    } else if (exited) {
        buf_printf(&text, "%s failed with exit code %d", what, (int)result->exit_code);
    } else {
        buf_printf(&text, "%s was stopped before it finished (%s)", what, result->ending);
    }
    EACH (output, SLICES(slice_trim(result->out), slice_trim(result->err))) {
        buf_add_text(&text, output->len ? "\n" : "");
        utf8_printable(&text, utf8_tail(*output, COMPLAINT_OUTPUT_BYTES));
    }
    return arena_text(arena, buf_slice(&text));
}

void workspace_notify(Flow *flow, const char *text) {
    Slice earlier = utf8_tail(slice_of(flow->session->notice), NOTICES_KEPT_BYTES);
    if (slice_ends_with(earlier, slice_of(text))) {
        return;
    }
    flow->session->notice =
        arena_printf(flow->arena, "%.*s%s%s", SLICE_ARG(earlier), earlier.len ? "\n\n" : "", text);
}

void workspace_take_setup(Flow *flow, Checkout *checkout, const FetchResult *fetched) {
    SetupPlan *plan = &checkout->plan;
    checkout->setup = fetched->setup;
    *plan = fetched->plan;
    if (*checkout->path && !text_empty(fetched->defaults)) {
        plan->unused = (Strings){0};
        strings_extend(flow->arena, &plan->unused, fetched->plan.unused);
        strings_add(flow->arena, &plan->unused,
                    DEFAULTS_FILE " is not used, as the session has several repositories.");
    }
    if (!*checkout->setup && !plan->start_steps.count && !plan->unused.count) {
        return;
    }
    JsonMember event[] = {
        {"path", json_string(checkout->path)},
        {"source", json_string(setup_is_script(plan) ? SETUP_SCRIPT : plan->source)},
        {"steps", strings_json(plan->steps)},
        {"start_steps", strings_json(plan->start_steps)},
        {"unused", strings_json(plan->unused)},
    };
    flow_event(flow, "setup.planned", JSON_FROM(event));
}

bool workspace_exists(const SessionState *session) {
    return session_root(session)->present;
}

bool workspace_obeys_policy(const SessionState *session) {
    return session->policy.read_only == text_equal(session->sandbox.mode, MODE_READ_ONLY);
}

void workspace_name_branch(Flow *flow, Slice purpose) {
    SessionState *session = flow->session;
    if (text_empty(session->branch)) {
        Slice title = text_empty(session->title) ? purpose : slice_of(session->title);
        session->branch = branch_name(flow->arena, title, flow->now_ms, flow->session_number);
    }
}

void workspace_prepare(Flow *flow, Slice purpose) {
    workspace_name_branch(flow, purpose);
    flow_child(flow, &PREPARE_WORKFLOW, &(PrepareInput){0});
}

bool workspace_had_stopped(const Flow *flow, const Input *input, int64_t *restarts) {
    return input->kind == INPUT_STEP && input->failure && !flow->ending &&
           text_equal(input->failure->code, ERR_SANDBOX_STOPPED) && ++*restarts <= RESTARTS_MAX;
}

bool workspace_recover(Flow *flow, const Input *input, int64_t *restarts) {
    bool had_stopped = workspace_had_stopped(flow, input, restarts);
    if (had_stopped) {
        workspace_prepare(flow, S(""));
    }
    return had_stopped;
}

bool sandbox_is(const Flow *flow, const char *state) {
    return text_equal(flow->session->sandbox.state, state);
}
