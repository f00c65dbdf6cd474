#include "services/scheduler/agent/context/head_start.h"

#include "common/base/map.h"
#include "proto/messages/opening.h"
#include "services/scheduler/agent/context/budget.h"
#include "services/scheduler/agent/context/environment.h"
#include "services/scheduler/flow/workspace.h"

#include <inttypes.h>

static const WireField FIELDS[] = {
    FIELD("ahead", HeadStart, ahead),
    FIELD("busy", HeadStart, busy),
    FIELD("unconfirmed", HeadStart, unconfirmed),
    FIELD("asked", HeadStart, asked),
    FIELD("stopped", HeadStart, stopped),
    ARRAY_FIELD("news", HeadStart, news, WIRE_MESSAGE),
};
const WireType WIRE_HEAD_START = WIRE_TYPE(HeadStart, FIELDS);

/* It covers all that is asked of a session and that bears on its briefing or on its model. */
static int64_t key_of(const SessionState *session, Arena *arena) {
    ModelRequest request = turn_request(session, "");
    SCOPED(Buf) terms = {0};
    buf_printf(&terms, "%s\n%s\n%d\n%s\n%s\n%s\n%s", request.model, request.effort,
               session->model_is_default, session->provider, session->check.command,
               session->network.mode, hosts_text(session->network.hosts, arena));
    buf_printf(&terms, "\n%" PRId64, turn_budget(session).cost_micros);
    EACH (checkout, session->checkouts) {
        buf_printf(&terms, "\n%s\n%s\n%s\n%s\n%s", checkout->repo, checkout->path, checkout->base,
                   checkout->asked_commit, checkout->upload);
    }
    return (int64_t)(hash_bytes(buf_slice(&terms)) >> 1 | 1);
}

void head_start_begin(Flow *flow, HeadStart *start, const Briefing *briefing) {
    SessionState *session = flow->session;
    if (flow->ending || session->turn_count > 1 || workspace_exists(session) ||
        !session_has_repo(session) || session->untrusted || session->current.wanted.count > 1) {
        return;
    }
    session->opening = (Opening){key_of(session, flow->arena)};
    /* In these cases, only the sandbox can say what the first request must hold. */
    if (session->current.planning || briefing->commands.count || flow->has_mcp_servers) {
        return;
    }
    flow_step(flow, &JOB_OPENING_RECALL, &session->opening, (StepOptions){0});
    start->ahead = start->busy = true;
}

static bool is_instructions(const Message *message) {
    return slice_starts_with(slice_of(message->topic), S(TOPIC_INSTRUCTIONS));
}

void head_start_take_recall(Flow *flow, HeadStart *start, Briefing *briefing, const Input *input) {
    const RecalledOpening *recalled = input->value;
    if (input->failure || flow->ending || !start->ahead || !flow->session->opening.key ||
        recalled->standing.count == 0) {
        return;
    }
    EACH (message, recalled->standing) {
        bool is_briefing = is_instructions(message) ||
                           strings_have(STRINGS(TOPIC_ENVIRONMENT, TOPIC_SKILLS), message->topic);
        if (is_briefing && message_text(flow->arena, message, BLOCK_TEXT).len) {
            conversation_say(conversation_of_session(flow), message);
        }
    }
    flow->session->opening = recalled->opening;
    flow->session->opening.head = 0;
    briefing->has_browser = recalled->opening.has_browser;
    start->unconfirmed = true;
}

void head_start_apply_terms(const Opening *opening, ModelRequest *request) {
    request->model = opening->model;
    request->effort = opening->effort;
    request->limits_cost = opening->cost_micros > 0;
    request->left_micros = opening->cost_micros;
}

bool head_start_was_misled(const SessionState *session, const HeadStart *start) {
    const Opening *recalled = &session->opening;
    ModelRequest due = turn_request(session, "");
    if (recalled->key &&
        !(text_equal(recalled->model, due.model) && text_equal(recalled->effort, due.effort))) {
        return true;
    }
    EACH (message, start->news) {
        if (is_instructions(message)) {
            return true;
        }
    }
    return false;
}

void head_start_tell_news(Conversation conversation, HeadStart *start) {
    EACH (message, start->news) {
        conversation_say(conversation, message);
    }
    *start = (HeadStart){0};
}

void opening_settle(Flow *flow, const Briefing *briefing) {
    SessionState *session = flow->session;
    if (session->opening.key && !session->opening.head && session->turn_count == 1) {
        ModelRequest request = turn_request(session, "");
        session->opening = (Opening){session->opening.key,
                                     session->head,
                                     request.model,
                                     request.effort,
                                     turn_budget(session).cost_micros,
                                     briefing->has_browser};
    }
}
