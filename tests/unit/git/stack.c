#include "proto/session/state.h"
#include "services/scheduler/agent/tools/tool.h"
#include "tests/unit/support/check.h"

/* Returns a session whose root is at the top of `depth` layers, on the branches "0", "1" and so on.
 */
static SessionState *stacked(int depth) {
    SessionState *session = arena_alloc(scratch, sizeof(SessionState));
    *session = (SessionState){.publish = PUBLISH_MODE_PR, .branch = "0"};
    Checkout *root = checkouts_add(&session->checkouts, "acme/app", "", scratch);
    root->base = "main";
    root->remote.branch = "0";
    for (int i = 1; i < depth; i++) {
        root->remote.pushed_commit = "pushed";
        stack_grow(&session->layers, root, arena_printf(scratch, "%d", i), scratch);
    }
    return session;
}

TEST(stack, a_layer_is_based_on_the_nearest_below_it_that_is_live) {
    SessionState *session = stacked(4);
    PullStack stack = stack_of(session->layers, session_root(session));
    stack.items[1]->remote.fate = FATE_ENDED;
    stack.items[2]->remote.fate = FATE_CLOSED;
    stack_relink(&stack);
    CHECK_TEXT(stack.items[2]->base, "0");
    CHECK(stack.items[2]->remote.retarget_owed && !layer_awaits_base(stack.items[2]));
    CHECK_TEXT(stack.current->base, "2");
    CHECK(!stack.current->base_owed);

    stack.items[0]->remote.fate = stack.items[2]->remote.fate = FATE_ENDED;
    stack_relink(&stack);
    CHECK_TEXT(stack.current->base, "main");
    CHECK(layer_awaits_base(stack.current) && !stack_has_others(&stack));
}

TEST(stack, the_agent_is_told_when_it_is_too_deep_or_has_had_too_many) {
    SessionState *deep = stacked(STACK_DEPTH_MAX);
    SessionState *old = stacked(LAYERS_MAX + 1);
    EACH (layer, old->layers) {
        layer->remote.fate = FATE_ENDED;
    }
    for (int i = 0; i < 2; i++) {
        ToolUse use = {&(Flow){scratch, .session = i ? old : deep},
                       .arguments = json_of(quoted("{'name': 'more'}"))};
        CHECK(!agent_tool("forge_stack")->start(&use, problem));
        CHECK_HAS(problem->message, "at most 10 pull requests");
    }
}
