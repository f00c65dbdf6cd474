#include "proto/session.h"

static const WireField CHANGES_FIELDS[] = {
    FIELD(Changes, tree),    FIELD(Changes, patch),       FIELD(Changes, bundle),
    FIELD(Changes, summary), FIELD(Changes, lacks_start),
};
const WireType WIRE_CHANGES = WIRE_TYPE(Changes, CHANGES_FIELDS);

static const WireField CHECKOUT_FIELDS[] = {
    FIELD(Checkout, repo),
    FIELD(Checkout, base),
    FIELD(Checkout, base_commit),
    FIELD(Checkout, present),
    FIELD(Checkout, inherited),
    FIELD(Checkout, setup),
    FIELD(Checkout, setup_owed),
    FIELD(Checkout, variables),
    STRUCT_FIELD(Checkout, changes, WIRE_CHANGES),
    FIELD(Checkout, checked_tree),
    FIELD(Checkout, committed_tree),
    FIELD(Checkout, commit_message),
    FIELD(Checkout, pushed_commit),
    FIELD(Checkout, pushed_tree),
    FIELD(Checkout, pull_request_url),
    FIELD(Checkout, pull_request_number),
    FIELD(Checkout, asked_commit),
    FIELD(Checkout, logged_patch),
};
static const WireType WIRE_CHECKOUT = WIRE_TYPE(Checkout, CHECKOUT_FIELDS);

static const WireField SESSION_FIELDS[] = {
    FIELD(SessionState, model),
    FIELD(SessionState, publish),
    FIELD(SessionState, branch),
    ARRAY_FIELD(SessionState, checkouts, WIRE_CHECKOUT, .required = true),
    STRUCT_FIELD(SessionState, sandbox, WIRE_SANDBOX_STATE),
    FIELD(SessionState, head),
    FIELD(SessionState, message_count),
    FIELD(SessionState, archived),
    FIELD(SessionState, turn_count),
    FIELD(SessionState, turn),
    FIELD(SessionState, used_ms),
    FIELD(SessionState, provider),
    FIELD(SessionState, notice),
    FIELD(SessionState, title),
    FIELD(SessionState, wants_title),
    STRUCT_FIELD(SessionState, budget, WIRE_BUDGET),
    STRUCT_FIELD(SessionState, check, WIRE_CHECK),
    FIELD(SessionState, standing),
    FIELD(SessionState, skills_mark),
    STRUCT_FIELD(SessionState, current, WIRE_TURN),
    FIELD(SessionState, builds),
    FIELD(SessionState, exposed),
    FIELD(SessionState, ports),
    STRUCT_FIELD(SessionState, network, WIRE_NETWORK_POLICY),
    STRUCT_FIELD(SessionState, policy, WIRE_SESSION_POLICY),
    ARRAY_FIELD(SessionState, reports, WIRE_REPORT_MARK),
};
const WireType WIRE_SESSION_STATE = WIRE_TYPE(SessionState, SESSION_FIELDS);

static const WireField AGENT_INPUT_FIELDS[] = {
    FIELD(AgentInput, text, .required = true),     FIELD(AgentInput, by),
    ARRAY_FIELD(AgentInput, images, WIRE_BLOCK),   FIELD(AgentInput, model),
    STRUCT_FIELD(AgentInput, budget, WIRE_BUDGET), FIELD(AgentInput, steers),
};
const WireType WIRE_AGENT_INPUT = WIRE_TYPE(AgentInput, AGENT_INPUT_FIELDS);

static const WireField AMEND_INPUT_FIELDS[] = {
    FIELD(AmendInput, by),
    FIELD(AmendInput, title),
    FIELD(AmendInput, model),
    FIELD(AmendInput, sets_budget),
    STRUCT_FIELD(AmendInput, budget, WIRE_BUDGET),
    FIELD(AmendInput, sets_check),
    STRUCT_FIELD(AmendInput, check, WIRE_CHECK),
};
const WireType WIRE_AMEND_INPUT = WIRE_TYPE(AmendInput, AMEND_INPUT_FIELDS);

static const WireField EXEC_INPUT_FIELDS[] = {
    FIELD(ExecInput, command, .required = true),
    FIELD(ExecInput, timeout_s, .required = true),
    FIELD(ExecInput, typed),
};
const WireType WIRE_EXEC_INPUT = WIRE_TYPE(ExecInput, EXEC_INPUT_FIELDS);

static const WireField PROCESS_INPUT_FIELDS[] = {
    FIELD(ProcessInput, command, .required = true),
    FIELD(ProcessInput, typed),
};
const WireType WIRE_PROCESS_INPUT = WIRE_TYPE(ProcessInput, PROCESS_INPUT_FIELDS);

static const WireField CONFIGURE_INPUT_FIELDS[] = {
    FIELD(ConfigureInput, sets_network),
    STRUCT_FIELD(ConfigureInput, network, WIRE_NETWORK_POLICY),
    FIELD(ConfigureInput, by),
};
const WireType WIRE_CONFIGURE_INPUT = WIRE_TYPE(ConfigureInput, CONFIGURE_INPUT_FIELDS);
static const WireField TOOL_INPUT_FIELDS[] = {
    FIELD(ToolInput, tool, .required = true),
    FIELD(ToolInput, arguments, .required = true),
};
const WireType WIRE_TOOL_INPUT = WIRE_TYPE(ToolInput, TOOL_INPUT_FIELDS);

static const WireField DIRECT_USE_FIELDS[] = {
    FIELD(DirectUse, event, .required = true),
    FIELD(DirectUse, data),
    FIELD(DirectUse, writes),
    FIELD(DirectUse, port),
};
const WireType WIRE_DIRECT_USE = WIRE_TYPE(DirectUse, DIRECT_USE_FIELDS);

static const WireField REWIND_INPUT_FIELDS[] = {
    FIELD(RewindInput, turn),
    FIELD(RewindInput, state),
};
const WireType WIRE_REWIND_INPUT = WIRE_TYPE(RewindInput, REWIND_INPUT_FIELDS);

static const WireField POLICY_INPUT_FIELDS[] = {
    STRUCT_FIELD(PolicyInput, policy, WIRE_SESSION_POLICY),
    FIELD(PolicyInput, by),
};
const WireType WIRE_POLICY_INPUT = WIRE_TYPE(PolicyInput, POLICY_INPUT_FIELDS);

Checkout *session_root(const SessionState *session) {
    REQUIRE(session->checkouts.count > 0);
    return &session->checkouts.items[0];
}

void session_take_files(SessionState *session, const SessionState *then) {
    Checkout *root = session_root(session);
    Checkout files = *session_root(then);
    files.inherited |= files.present && !text_equal(session->branch, then->branch);
    files.pushed_commit = root->pushed_commit;
    files.pushed_tree = root->pushed_tree;
    files.pull_request_url = root->pull_request_url;
    files.pull_request_number = root->pull_request_number;
    files.logged_patch = root->logged_patch;
    files.checked_tree = "";
    *root = files;
    session->exposed |= then->exposed;
    session->sandbox = (SandboxState){
        .id = "",
        .driver = "",
        .state = then->sandbox.checkpoints.count ? SANDBOX_HIBERNATED : SANDBOX_NONE,
        .generation = session->sandbox.generation,
        .template = then->sandbox.template,
        .spent_ms = session->sandbox.spent_ms,
        .checkpoints = then->sandbox.checkpoints,
        .sealed = true,
    };
}

bool session_diff_is_stored(const SessionState *session) {
    const Checkout *root = session_root(session);
    return !root->present || root->setup_owed || session->archived ||
           (session->sandbox.sealed && session->sandbox.diff_current);
}

bool session_pushes(const SessionState *session) {
    return text_equal(session->publish, PUBLISH_PUSH) || text_equal(session->publish, PUBLISH_PR);
}

json_t *session_pull_requests(const SessionState *session) {
    json_t *list = json_array();
    EACH (checkout, session->checkouts) {
        if (!text_empty(checkout->pull_request_url)) {
            json_array_append_new(list, json_pack("{ss sI}", "url", checkout->pull_request_url,
                                                  "number", checkout->pull_request_number));
        }
    }
    return list;
}
