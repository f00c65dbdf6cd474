#include "services/scheduler/agent/loop.h"

#include "proto/messages/mcp_jobs.h"
#include "proto/messages/memory.h"
#include "proto/messages/opening.h"
#include "proto/messages/skills.h"
#include "services/scheduler/agent/tools/mcp.h"
#include "services/scheduler/agent/tools/memory.h"
#include "services/scheduler/agent/tools/offer.h"
#include "services/scheduler/flow/workspace.h"

#include <inttypes.h>

#define CUT_REPLIES_MAX 3
#define EMPTY_REPLIES_MAX 3
#define COMPACTIONS_MAX 3
#define HEAD_START_ATTEMPTS 2

static bool is_subagent(const Loop *loop) {
    return !text_empty(loop->role);
}

static const AgentRole *role_of(const Flow *flow, const Loop *loop) {
    bool plans = flow->session->current.planning && !is_subagent(loop);
    return plans ? &PLANNER_ROLE : agent_role_stored(loop->role);
}

Conversation loop_conversation(Flow *flow, Loop *loop) {
    return is_subagent(loop) ? (Conversation){flow, &loop->head, &loop->standing}
                             : conversation_of_session(flow);
}

static ModelRequest next_request(Flow *flow, Loop *loop) {
    const AgentRole *role = role_of(flow, loop);
    ModelRequest request = turn_request(flow->session, "");
    request.head = *loop_conversation(flow, loop).head;
    request.thread = is_subagent(loop) ? flow->run_id : "";
    request.tools = tools_offer(loop_conversation(flow, loop), role, &loop->briefing);
    request.light = role->light;
    request.effort = role->light ? "" : request.effort;
    if (loop->head_start.ahead) {
        head_start_apply_terms(&flow->session->opening, &request);
    }
    return request;
}

static void ask_model(Flow *flow, Loop *loop, const JobType *job) {
    ModelRequest request = next_request(flow, loop);
    /* A compaction is counted as it begins. */
    request.compacted = loop->compactions > (job == &JOB_MODEL_COMPACT ? 1 : 0);
    cache_keeper_stop(&loop->cache);
    flow_step(flow, job, &request,
              (StepOptions){.max_starts = loop->head_start.ahead ? HEAD_START_ATTEMPTS : 0,
                            .peer_known = loop->answered});
}

void loop_pass_on_news(Flow *flow, Loop *loop) {
    SessionState *session = flow->session;
    if (!text_empty(session->notice)) {
        conversation_note(conversation_of_session(flow), session->notice);
    }
    EACH (message, session->current.joined) {
        conversation_say(conversation_of_session(flow), message);
        briefing_hear(&loop->briefing, message_text(flow->arena, message, BLOCK_TEXT), flow->arena);
    }
    session->notice = "";
    session->current.joined.count = 0;
}

static void detect_loop(Flow *flow, Loop *loop) {
    int64_t limit = turn_budget(flow->session).repeats;
    int64_t times = repeats_add(&loop->repeats, flow->arena, loop->calls.hash);
    loop->calls.hash = 0;
    if (times >= limit) {
        flow_fail(
            flow, "agent_looping",
            arena_printf(flow->arena,
                         "the model made the same calls, with the same results, %" PRId64
                         " times running; tell it how to go on, or raise the budget's `repeats`",
                         times));
    } else if (times == max_int(limit / 2, 2)) {
        conversation_note(
            loop_conversation(flow, loop),
            "You keep making the same calls and getting the same results. Change your "
            "approach, or stop and say what is in the way. If you are waiting for "
            "something, wait for it in one command.");
    }
}

static bool recall_memories(Flow *flow, Loop *loop) {
    bool owed = !loop->recalled;
    loop->recalled = true;
    return owed && memory_recall_ask(loop_conversation(flow, loop));
}

/* Returns whether the model must wait for something that it is to be told. */
static bool look_up(Flow *flow, Loop *loop) {
    Conversation conversation = loop_conversation(flow, loop);
    if (briefing_proceed(conversation, agent_role_stored(loop->role), &loop->briefing) ||
        recall_memories(flow, loop)) {
        return true;
    }
    bool owed = !loop->offered;
    loop->offered = true;
    return owed && mcp_offer_ask(conversation, role_of(flow, loop), &loop->calls.mcp);
}

/* The model is asked once at most, and all else waits for the sandbox. */
static void run_ahead(Flow *flow, Loop *loop) {
    HeadStart *start = &loop->head_start;
    start->busy = start->unconfirmed && !start->asked && flow->session->opening.key;
    if (!start->busy || recall_memories(flow, loop)) {
        return;
    }
    start->asked = true;
    loop_pass_on_news(flow, loop);
    if (turn_take_step(flow)) {
        ask_model(flow, loop, &JOB_MODEL_CALL);
    }
}

static void loop_proceed(Flow *flow, Loop *loop) {
    Conversation conversation = loop_conversation(flow, loop);
    if (flow->ending) {
        return;
    }
    if (loop->head_start.ahead) {
        run_ahead(flow, loop);
        return;
    }
    loop->head_start.busy = false;
    if (loop->head_start.unconfirmed) {
        briefing_proceed(conversation, agent_role_stored(loop->role), &loop->briefing);
        return;
    }
    if (calls_proceed(conversation, &loop->calls, role_of(flow, loop))) {
        return;
    }
    if (loop->calls.hash) {
        detect_loop(flow, loop);
    }
    if (flow->ending) {
        return;
    }
    if (!is_subagent(loop)) {
        flow->session->current.open_run = flow->run_id;
        head_start_tell_news(conversation, &loop->head_start);
        loop_pass_on_news(flow, loop);
    }
    if (!look_up(flow, loop) && turn_take_step(flow)) {
        if (!is_subagent(loop)) {
            opening_settle(flow, &loop->briefing);
        }
        ask_model(flow, loop, &JOB_MODEL_CALL);
    }
}

void loop_start(Flow *flow, Loop *loop) {
    loop->head_start.ahead = false;
    if (!loop->head_start.busy) {
        loop_proceed(flow, loop);
    }
}

static json_t *usage_json(const Usage *usage) {
    JsonMember members[] = {
        {"input_tokens", json_integer(usage->input_tokens)},
        {"output_tokens", json_integer(usage->output_tokens)},
        {"cache_read_tokens", json_integer(usage->cache_read_tokens)},
        {"cache_write_tokens", json_integer(usage->cache_write_tokens)},
        {"cost_usd", usage->unpriced ? json_null() : json_real((double)usage->cost_micros / 1e6)},
    };
    return JSON_FROM(members);
}

static void record_reply(Conversation conversation, int64_t step, const ModelReply *reply,
                         Slice text) {
    Flow *flow = conversation.flow;
    Message message = reply->message;
    message.tokens = usage_tokens(&reply->usage);
    JsonMember event[] = {
        {"step", json_integer(step)},
        {"model", json_string(reply->model)},
        {"effort", json_text_or_null(reply->effort)},
        {"text", json_text(text)},
        {"reasoning", json_text(message_text(flow->arena, &message, BLOCK_REASONING))},
        {"stop", json_string(reply->stop)},
        {"usage", usage_json(&reply->usage)},
    };
    if (!text_empty(reply->instead_of)) {
        flow_event(flow, "model.fallback",
                   json_pack("{sI ss ss so}", "step", (json_int_t)step, "from", reply->instead_of,
                             "to", reply->model, "reason", json_text(slice_of(reply->why))));
    }
    if (!text_empty(reply->pictures_unseen)) {
        flow_event(flow, "model.images_unseen",
                   json_pack("{sI ss so}", "step", (json_int_t)step, "model", reply->model,
                             "reason", json_text(slice_of(reply->pictures_unseen))));
    }
    conversation_say(conversation, &message);
    flow_event(flow, "message.assistant", JSON_FROM(event));
}

static void follow_calls(Flow *flow, Loop *loop) {
    for (size_t i = 0; i < loop->calls.waiting.count && loop->briefing.folders.count; i++) {
        OWNED(json_t) arguments = call_arguments(&loop->calls.waiting.items[i]);
        briefing_follow(&loop->briefing, arguments, flow->arena);
    }
}

static bool take_reply(Flow *flow, Loop *loop, int64_t step, const ModelReply *reply) {
    Conversation conversation = loop_conversation(flow, loop);
    Slice text = message_text(flow->arena, &reply->message, BLOCK_TEXT);
    bool has_calls = calls_enqueue(flow, &loop->calls, &reply->message);
    if (has_calls) {
        cache_keeper_start(flow, &loop->cache, reply, *conversation.head);
    }
    record_reply(conversation, step, reply, text);
    follow_calls(flow, loop);
    bool cut = text_equal(reply->stop, STOP_CUT);
    bool joined = !is_subagent(loop) && flow->session->current.joined.count;
    loop->cut_replies = cut ? loop->cut_replies + 1 : 0;
    bool empty = !has_calls && !cut && slice_trim(text).len == 0;
    loop->empty_replies = empty ? loop->empty_replies + 1 : 0;
    loop->compactions = 0;
    loop->answered = true;
    if (text_equal(reply->stop, STOP_REFUSED)) {
        flow_fail(flow, "model_refused", "the model declined to go on; try rewording the request");
    } else if (loop->cut_replies > CUT_REPLIES_MAX) {
        flow_fail(flow, "model_output_limit",
                  "the model's replies keep being cut off at its output limit; ask for less at a "
                  "time, lower its effort, or raise its `max_output`");
    } else if (loop->empty_replies > EMPTY_REPLIES_MAX) {
        flow_fail(flow, "model_empty_reply",
                  "the model keeps replying with nothing; the files are kept, and another message, "
                  "perhaps to another model, lets it go on");
    } else if (empty) {
        conversation_note(conversation,
                          "Your reply was empty. Go on with the task, or if it is done, say what "
                          "you did.");
    } else if (cut && !has_calls) {
        conversation_note(conversation,
                          "Your reply was cut off at the output limit. Go on from there.");
    } else if (!has_calls && !joined && !text_equal(reply->stop, STOP_PAUSED)) {
        loop->text = text;
        if (!loop->head_start.unconfirmed) {
            return true;
        }
        loop->head_start.stopped = true;
    }
    loop_proceed(flow, loop);
    return false;
}

static void take_compaction(Flow *flow, Loop *loop, const Compaction *compaction) {
    conversation_restart(loop_conversation(flow, loop), compaction->messages);
    JsonMember event[] = {
        {"summary", json_text(compaction->summary)},
        {"tokens_before", json_integer(compaction->tokens_before)},
        {"tokens_after", json_integer(compaction->tokens_after)},
        {"usage", usage_json(&compaction->usage)},
    };
    flow_event(flow, "context.compacted", JSON_FROM(event));
}

static bool calls_for_compaction(Loop *loop, const Input *input) {
    return input->job == &JOB_MODEL_CALL && input->failure &&
           text_equal(input->failure->code, ERR_CONTEXT_OVERFLOW) &&
           ++loop->compactions <= COMPACTIONS_MAX;
}

/* Returns whether the reply that was given with a head start is the model's last. */
static bool confirm_head_start(Flow *flow, Loop *loop, const Input *scan) {
    SessionState *session = flow->session;
    HeadStart *start = &loop->head_start;
    bool misled = scan->failure || head_start_was_misled(session, start);
    start->unconfirmed = false;
    /* A reply that comes to nothing is no fault of the model's, so it uses up no step. */
    if (misled && loop->calls.waiting.count) {
        session->current.spent.steps--;
        calls_drop_unstarted(
            flow, &loop->calls,
            scan->failure
                ? "not run, because the repository's instructions could not be loaded"
                : "not run, because the repository's settings or instructions have changed");
    } else if (start->stopped && (misled || start->news.count || !text_empty(session->notice))) {
        session->current.spent.steps--;
        workspace_notify(flow, "Your last reply was made before the workspace was ready, and will "
                               "not be passed on. Go on with the task as things now are, and end "
                               "with a reply that is complete by itself.");
    } else if (start->stopped && !session->current.joined.count) {
        *start = (HeadStart){0};
        opening_settle(flow, &loop->briefing);
        return true;
    }
    follow_calls(flow, loop);
    return false;
}

/* Returns whether the model has stopped. */
static bool take_scan(Flow *flow, Loop *loop, const Input *input) {
    bool unconfirmed = loop->head_start.unconfirmed;
    Conversation conversation = loop_conversation(flow, loop);
    conversation.held = unconfirmed ? &loop->head_start.news : NULL;
    if (!briefing_take(conversation, &loop->briefing, input)) {
        return false;
    }
    if (unconfirmed && confirm_head_start(flow, loop, input)) {
        return true;
    }
    loop_proceed(flow, loop);
    return false;
}

static void take_mcp_list(Flow *flow, Loop *loop, const Input *input) {
    if (!flow->ending && workspace_recover(flow, input, &loop->calls.restarts)) {
        loop->offered = false;
    } else if (!mcp_offer_take(loop_conversation(flow, loop), role_of(flow, loop), &loop->calls.mcp,
                               input)) {
        loop_proceed(flow, loop);
    }
}

bool loop_awaits(const Loop *loop, const Input *input) {
    /* A refresh may end after the loop has. */
    return cache_keeper_awaits(input) || (loop->head_start.ahead && input->kind == INPUT_STEP);
}

bool loop_take(Flow *flow, Loop *loop, const Input *input) {
    if (input->kind == INPUT_LAST) {
        calls_abandon(loop_conversation(flow, loop), &loop->calls);
        if (!is_subagent(loop) && flow->session->current.joined.count) {
            loop_pass_on_news(flow, loop);
        }
    } else if (cache_keeper_awaits(input)) {
        cache_keeper_take(flow, &loop->cache, next_request(flow, loop), input);
    } else if (calls_take(flow, &loop->calls, input) ||
               (input->kind == INPUT_CHILD && !input->failure)) {
        loop_proceed(flow, loop);
    } else if (input->job == &JOB_SANDBOX_SCAN) {
        return take_scan(flow, loop, input);
    } else if (input->job == &JOB_OPENING_RECALL) {
        head_start_take_recall(flow, &loop->head_start, &loop->briefing, input);
        loop_proceed(flow, loop);
    } else if (input->job == &JOB_MEMORY_RECALL) {
        memory_recall_take(loop_conversation(flow, loop), input);
        loop_proceed(flow, loop);
    } else if (input->job == &JOB_MCP_LIST || input->job == &JOB_SANDBOX_MCP_LIST) {
        take_mcp_list(flow, loop, input);
    } else if (input->failure && input->job == &JOB_MODEL_CALL && loop->head_start.unconfirmed) {
        /* The recalled model may be the wrong one, so it is the ordinary call that counts. */
        flow->session->current.spent.steps--;
        loop_proceed(flow, loop);
    } else if (input->failure && text_equal(input->failure->code, ERR_WAIT_ABANDONED)) {
        loop->answered = false; /* The turn has been given another model. */
        loop_proceed(flow, loop);
    } else if (calls_for_compaction(loop, input)) {
        ask_model(flow, loop, &JOB_MODEL_COMPACT);
    } else if (flow_pass_failure(flow, input)) {
        return false;
    } else if (input->job == &JOB_MODEL_CALL) {
        return take_reply(flow, loop, input->number, input->value);
    } else if (input->job == &JOB_MODEL_COMPACT) {
        take_compaction(flow, loop, input->value);
        ask_model(flow, loop, &JOB_MODEL_CALL);
    }
    return false;
}
