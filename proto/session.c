#include "proto/session.h"

static const WireField CHANGES_FIELDS[] = {
    FIELD(Changes, tree),
    FIELD(Changes, patch),
    FIELD(Changes, bundle),
    FIELD(Changes, summary),
};
const WireType WIRE_CHANGES = WIRE_TYPE(Changes, CHANGES_FIELDS);

static const WireField CHECKOUT_FIELDS[] = {
    FIELD(Checkout, repo),
    FIELD(Checkout, base),
    FIELD(Checkout, base_commit),
    FIELD(Checkout, present),
    STRUCT_FIELD(Checkout, changes, WIRE_CHANGES),
    FIELD(Checkout, committed_tree),
    FIELD(Checkout, commit_message),
    FIELD(Checkout, pushed_commit),
    FIELD(Checkout, pushed_tree),
    FIELD(Checkout, pull_request_url),
    FIELD(Checkout, pull_request_number),
};
static const WireType WIRE_CHECKOUT = WIRE_TYPE(Checkout, CHECKOUT_FIELDS);

static const WireField SANDBOX_FIELDS[] = {
    FIELD(SandboxState, id),
    FIELD(SandboxState, driver),
    FIELD(SandboxState, state),
    FIELD(SandboxState, incarnation),
};
static const WireType WIRE_SANDBOX = WIRE_TYPE(SandboxState, SANDBOX_FIELDS);

static const WireField SESSION_FIELDS[] = {
    FIELD(SessionState, model),
    FIELD(SessionState, publish),
    FIELD(SessionState, branch),
    ARRAY_FIELD(SessionState, checkouts, WIRE_CHECKOUT, .required = true),
    STRUCT_FIELD(SessionState, sandbox, WIRE_SANDBOX),
    FIELD(SessionState, head),
    FIELD(SessionState, message_count),
    FIELD(SessionState, archived),
};
const WireType WIRE_SESSION_STATE = WIRE_TYPE(SessionState, SESSION_FIELDS);

static const WireField AGENT_INPUT_FIELDS[] = {
    FIELD(AgentInput, text, .required = true),
};
const WireType WIRE_AGENT_INPUT = WIRE_TYPE(AgentInput, AGENT_INPUT_FIELDS);

static const WireField EXEC_INPUT_FIELDS[] = {
    FIELD(ExecInput, command, .required = true),
    FIELD(ExecInput, timeout_s, .required = true),
};
const WireType WIRE_EXEC_INPUT = WIRE_TYPE(ExecInput, EXEC_INPUT_FIELDS);

Checkout *session_root(const SessionState *session) {
    REQUIRE(session->checkouts.count > 0);
    return &session->checkouts.items[0];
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
