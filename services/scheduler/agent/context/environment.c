#include "services/scheduler/agent/context/environment.h"

#define HELPERS "toolchain gradle_jdk node_tool"
#define LISTED_MAX 20
#define LINE_MAX_BYTES 300

static void add_list(Buf *text, const char *title, Strings lines) {
    buf_printf(text, "%s", lines.count ? title : "");
    for (size_t i = 0; i < min_size(lines.count, LISTED_MAX); i++) {
        buf_add(text, S("  - "));
        utf8_printable(text, slice_first_line(utf8_head(slice_of(lines.items[i]), LINE_MAX_BYTES)));
        buf_add_byte(text, '\n');
    }
}

static void describe_checkout(const Checkout *checkout, Arena *arena, Buf *text) {
    const SetupPlan *plan = &checkout->plan;
    buf_printf(text, "- The base of ./%s is origin/%s.\n", checkout->path, checkout->base);
    if (*checkout->setup && setup_is_script(plan)) {
        buf_add(text, S("- " SETUP_SCRIPT " has been run there, and what it exported is set.\n"));
    }
    /* The steps that get toolchains are no commands that the agent could run. */
    Strings commands = {0};
    EACH (step, plan->steps) {
        Slice words = slice_of(*step);
        if (slice_is(words, SETUP_FALLBACK)) {
            break;
        }
        if (!slice_ends_with(words, S("python_environment")) &&
            !slice_is_among(slice_split(&words, ' '), HELPERS)) {
            strings_add(arena, &commands, *step);
        }
    }
    if (!text_empty(checkout->toolchains)) {
        buf_printf(text, "- It has %s.\n", checkout->toolchains);
    }
    add_list(text, "- Its set-up ran these steps, and any .venv is active in its folder:\n",
             commands);
    add_list(text, "- These run at every start:\n", plan->start_steps);
    add_list(text, "- The set-up passed over some things:\n", plan->unused);
}

static void describe_network(const SessionState *session, Arena *arena, Buf *text) {
    NetworkPolicy policy = session_network(session);
    Strings hosts = {0};
    strings_extend(arena, &hosts, policy.hosts);
    if (network_policy_is_restricted(&policy)) {
        strings_extend(arena, &hosts, policy.reached);
        strings_extend(arena, &hosts, policy.ruled);
    }
    if (text_equal(policy.mode, NETWORK_PUBLIC)) {
        buf_add(text, S("- Commands can reach the public internet.\n"));
    } else if (text_equal(policy.mode, NETWORK_NONE)) {
        buf_add(text, S("- Commands can reach no host but `origin`.\n"));
    } else {
        buf_add(text,
                S("- Commands can reach `origin`, and only those hosts that have been allowed.\n"));
        add_list(text, "- These are among them:\n", hosts);
    }
}

void environment_tell(Conversation conversation, Strings excluded) {
    Arena *arena = conversation.flow->arena;
    const SessionState *session = conversation.flow->session;
    SCOPED(Buf) text = {0};
    buf_add(&text, S("# What you have\n\n"));
    bool has_submodules = false;
    EACH (checkout, session->checkouts) {
        has_submodules |= checkout->submodule;
        if (*checkout->repo && !checkout->submodule) {
            describe_checkout(checkout, arena, &text);
        }
    }
    if (has_submodules) {
        buf_add(&text, S("- Submodules are checked out. Edit their files in place: each is "
                         "published by itself, and its parent's pointer is seen to. To move one to "
                         "another commit, fetch and check that out there, and `git add` it.\n"));
    }
    add_list(&text,
             "- The set-up made these. They are not published unless you `git add -f` them:\n",
             excluded);
    if (!text_empty(session->check.command)) {
        add_list(&text, "- When you finish, Outboard checks your work with this command:\n",
                 STRINGS(session->check.command));
    }
    describe_network(session, arena, &text);
    Message message = message_of_text(arena, ROLE_SYSTEM, buf_slice(&text));
    message.topic = TOPIC_ENVIRONMENT;
    conversation_say(conversation, &message);
}
