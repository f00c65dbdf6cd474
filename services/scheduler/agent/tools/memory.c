#include "services/scheduler/agent/tools/memory.h"

#include "proto/messages/memory.h"
#include "proto/session/git_names.h"
#include "services/scheduler/agent/tools/tool.h"
#include "services/shared/secrets/credentials.h"

#define TOPIC_MEMORY "memory"

/* Anybody can give an upload any name, and a repository names its own submodules. */
static Strings repos_with_memory(const Flow *flow) {
    Strings repos = {0};
    EACH (checkout, flow->session->checkouts) {
        if (*checkout->repo && !checkout->submodule && !repo_is_uploaded(checkout->repo) &&
            !strings_have(repos, checkout->repo)) {
            strings_add(flow->arena, &repos, checkout->repo);
        }
    }
    return repos;
}

bool memory_takes_proposals(const Flow *flow) {
    return !flow->session->untrusted && repos_with_memory(flow).count > 0;
}

static void say_memories(Conversation conversation, const RecallResult *recalled) {
    SCOPED(Buf) text = {0};
    const char *repo = NULL;
    EACH (memory, recalled->memories) {
        if (!repo) {
            buf_add_text(&text,
                         "# Memory\n\nPeople have accepted these notes from earlier work. Go "
                         "by them, unless the repository shows that one is out of date.");
        }
        if (!repo || !text_equal(repo, memory->repo)) {
            repo = memory->repo;
            buf_printf(&text, "\n\nOn %s:", basename(repo));
        }
        buf_printf(&text, "\n- %s", memory->text);
    }
    Message message = message_of_text(conversation.flow->arena, ROLE_SYSTEM, buf_slice(&text));
    message.topic = TOPIC_MEMORY;
    if (text.len || conversation_knows(conversation, TOPIC_MEMORY)) {
        conversation_say(conversation, &message);
    }
}

bool memory_recall_ask(Conversation conversation) {
    Flow *flow = conversation.flow;
    RecallRequest request = {repos_with_memory(flow)};
    if (!flow->has_memories || request.repos.count == 0) {
        say_memories(conversation, &(RecallResult){0});
        return false;
    }
    flow_step(flow, &JOB_MEMORY_RECALL, &request, (StepOptions){0});
    return true;
}

void memory_recall_take(Conversation conversation, const Input *input) {
    if (conversation.flow->ending) {
        return;
    }
    if (input->failure) {
        flow_event(conversation.flow, "instructions.failed",
                   json_pack("{ss}", "reason", input->failure->message));
    } else {
        say_memories(conversation, input->value);
    }
}

static const char *repo_named(const ToolUse *use, Error *err) {
    Strings repos = repos_with_memory(use->flow);
    Slice name = json_slice_at(use->arguments, "repo");
    SCOPED(Buf) known = {0};
    EACH (repo, repos) {
        const char *short_name = repo_is_on_forge(*repo) ? repo_short_name(*repo) : *repo;
        if (name.len ? slice_is_any_case(name, short_name) || slice_is(name, basename(*repo))
                     : repos.count == 1) {
            return *repo;
        }
        buf_printf(&known, "%s%s", known.len ? ", " : "", short_name);
    }
    fail(err, ERR_INVALID, "`repo` must be one of the session's own: %s", buf_text(&known));
    return NULL;
}

static bool propose(const ToolUse *use, Error *err) {
    Flow *flow = use->flow;
    if (!memory_takes_proposals(flow)) {
        return fail(err, ERR_INVALID, "this session has no repository that it may keep notes on");
    }
    Memory memory = {repo_named(use, err)};
    if (!memory.repo) {
        return false;
    }
    /* A key that somebody has pasted is no stored secret, so it has not been redacted. */
    const char *note = without_keys(flow->arena, json_text_at(use->arguments, "note"));
    memory.text = memory_text_clean(slice_of(note), flow->arena, err);
    if (!memory.text) {
        return fail(err, ERR_INVALID, "`note` %s", err->message);
    }
    use->call->number = flow_step(flow, &JOB_MEMORY_PROPOSE, &memory, (StepOptions){0});
    return true;
}

static void take_proposal(Flow *flow, AgentCall *call, const Input *input) {
    const Memory *memory = input->value;
    if (input->failure) {
        call_fail(flow, call, input->failure->message, NULL);
    } else if (memory->accepted) {
        call_finish(flow, call, (ToolResult){S("Later sessions get this note already.")});
    } else {
        flow_event(
            flow, "memory.proposed",
            json_pack("{ss ss ss}", "id", memory->id, "repo", memory->repo, "text", memory->text));
        call_finish(flow, call, (ToolResult){S("Later sessions get it once a person accepts it.")});
    }
}

const AgentTool agent_tool_remember = {.start = propose, take_proposal, INPUT_STEP};
