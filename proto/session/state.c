#include "proto/session/state.h"

#include "proto/session/git_names.h"

static const WireField MARK_FIELDS[] = {
    FIELD("source", ReportMark, source, .required = true),
    FIELD("number", ReportMark, number),
};
const WireType WIRE_REPORT_MARK = WIRE_TYPE(ReportMark, MARK_FIELDS);

static const WireField OPENING_FIELDS[] = {
    FIELD("key", Opening, key),
    FIELD("head", Opening, head),
    FIELD("model", Opening, model),
    FIELD("effort", Opening, effort),
    FIELD("cost_micros", Opening, cost_micros),
    FIELD("has_browser", Opening, has_browser),
};
const WireType WIRE_OPENING = WIRE_TYPE(Opening, OPENING_FIELDS);

static const WireField SESSION_FIELDS[] = {
    FIELD("model", SessionState, model),
    FIELD("publish", SessionState, publish),
    FIELD("branch", SessionState, branch),
    ARRAY_FIELD("checkouts", SessionState, checkouts, WIRE_CHECKOUT, .required = true),
    STRUCT_FIELD("sandbox", SessionState, sandbox, WIRE_SANDBOX_STATE),
    FIELD("head", SessionState, head),
    FIELD("message_count", SessionState, message_count),
    FIELD("archived", SessionState, archived),
    FIELD("turn_count", SessionState, turn_count),
    FIELD("turn", SessionState, turn),
    FIELD("used_ms", SessionState, used_ms),
    FIELD("provider", SessionState, provider),
    FIELD("notice", SessionState, notice),
    FIELD("title", SessionState, title),
    FIELD("wants_title", SessionState, wants_title),
    STRUCT_FIELD("budget", SessionState, budget, WIRE_BUDGET),
    STRUCT_FIELD("check", SessionState, check, WIRE_CHECK),
    FIELD("standing", SessionState, standing),
    FIELD("skills_mark", SessionState, skills_mark),
    STRUCT_FIELD("current", SessionState, current, WIRE_TURN),
    FIELD("builds", SessionState, builds),
    FIELD("exposed", SessionState, exposed),
    FIELD("ports", SessionState, ports),
    STRUCT_FIELD("network", SessionState, network, WIRE_NETWORK_POLICY),
    FIELD("default_network", SessionState, default_network),
    FIELD("refused_hosts", SessionState, refused_hosts),
    STRUCT_FIELD("policy", SessionState, policy, WIRE_SESSION_POLICY),
    ARRAY_FIELD("reports", SessionState, reports, WIRE_REPORT_MARK),
    FIELD("name", SessionState, name),
    FIELD("submodules", SessionState, submodules),
    FIELD("reach", SessionState, repo_patterns),
    FIELD("forge_login", SessionState, forge_login),
    STRUCT_FIELD("outside", SessionState, outside, WIRE_OUTSIDE_AGENT),
    FIELD("draft", SessionState, draft),
    FIELD("co_author", SessionState, co_author),
    FIELD("issue", SessionState, issue),
    FIELD("asked_on", SessionState, asked_on),
    FIELD("asked_on_issue", SessionState, asked_on_issue),
    FIELD("fresh", SessionState, fresh),
    FIELD("untrusted", SessionState, untrusted),
    FIELD("forked_from", SessionState, forked_from),
    FIELD("forked_turn", SessionState, forked_turn),
    FIELD("effort", SessionState, effort),
    ARRAY_FIELD("work", SessionState, work, WIRE_WORK_ENTRY),
    ARRAY_FIELD("layers", SessionState, layers, WIRE_CHECKOUT),
    FIELD("review", SessionState, review),
    FIELD("review_model", SessionState, review_model),
    STRUCT_FIELD("evidence", SessionState, evidence, WIRE_EVIDENCE),
    FIELD("side_of", SessionState, side_of),
    STRUCT_FIELD("opening", SessionState, opening, WIRE_OPENING),
    FIELD("purpose", SessionState, purpose),
    FIELD("for_pull_request", SessionState, for_pull_request),
    FIELD("model_is_default", SessionState, model_is_default),
    FIELD("review_is_default", SessionState, review_is_default),
};
const WireType WIRE_SESSION_STATE = WIRE_TYPE(SessionState, SESSION_FIELDS);

SessionState *session_decode(Arena *arena, Slice stored, Error *err) {
    SessionState *session = wire_decode(arena, &WIRE_SESSION_STATE, stored, err);
    if (session && session->checkouts.count == 0) {
        return fail_null(err, ERR_INVALID, "its state lists no workspace");
    }
    return session;
}

Checkout *session_root(const SessionState *session) {
    REQUIRE(session->checkouts.count > 0);
    return &session->checkouts.items[0];
}

/* What is on the remote does not go back with the files. */
static void keep_remote(Checkout *files, const Checkout *now) {
    files->remote = now->remote;
    /* Or the title that the pull request has now would pass for a person's edit. */
    if (*now->remote.pull_request_url && !*now->remote.former_title &&
        !text_equal(files->title, now->title)) {
        files->remote.former_title = now->title;
    }
    files->logged_patch = now->logged_patch;
    files->checked_tree = "";
    /* Nor does the right to push to a submodule come back. */
    if (files->submodule && text_equal(now->access, CHECKOUT_READ)) {
        files->access = CHECKOUT_READ;
    }
    /* Where the sandbox shares the remote's history, `kept_commit` says what must come back. */
    bool shared = now->shares_history && (files->shares_history || !files->present);
    if (!shared && checkout_has_sent(now) && files->synced_ms < now->synced_ms) {
        files->behind |= files->present || !now->synced_to_base;
        files->synced_ms = now->synced_ms; /* The next rewind compares with this. */
        files->synced_to_base = now->synced_to_base;
    }
}

/* Another session has none of the layers, so its one branch begins where the lowest does. */
static void flatten(Checkout *files, const PullStack *then) {
    const Checkout *lowest = stack_above(then, &(Checkout){.level = -1});
    if (lowest && lowest->level < then->current->level) {
        files->base_commit = lowest->base_commit;
        files->asked_commit = lowest->asked_commit;
        files->fetched_base = files->title = files->description = "";
        files->description_ms = files->pushed_ms = 0;
    }
    files->base = then->items[0]->base;
    files->level = 0;
    files->base_owed = files->switch_owed = false;
}

/* Makes `now` the layer that the files were on, and adds its other layers to `kept`. */
static void take_layer(const PullStack *stack, const PullStack *then, Checkout *now,
                       Checkouts *kept, Arena *arena) {
    const Checkout *taken = stack_at(stack, then->current->level);
    for (size_t i = 0; i < stack->count; i++) {
        const Checkout *was = stack_at(then, stack->items[i]->level);
        if (stack->items[i] != taken) {
            layers_add(kept, stack->items[i], arena)->rewound = !was || was->rewound;
        }
    }
    layer_copy(now, taken);
}

void session_take_files(SessionState *session, const SessionState *then, Arena *arena) {
    Checkouts taken = {0};
    Checkouts layers = {0};
    EACH (files, then->checkouts) {
        const Checkout *present = checkouts_at(session->checkouts, files->path);
        Checkout *checkout = checkouts_add(&taken, "", "", arena);
        Checkout now = present ? *present : *checkout;
        *checkout = *files;
        checkout->inherited |= files->present && !text_equal(session->branch, then->branch);
        checkout->pushed_as = checkout->inherited ? "" : files->pushed_as;
        PullStack stack = stack_of(session->layers, &now);
        PullStack former = stack_of(then->layers, files);
        if (stack_at(&stack, files->level)) {
            take_layer(&stack, &former, &now, &layers, arena);
        } else {
            flatten(checkout, &former);
        }
        keep_remote(checkout, &now);
        stack = stack_of(layers, checkout);
        stack_relink(&stack);
    }
    session->layers = layers;
    session->checkouts = taken;
    session->submodules = then->submodules;
    session->outside = then->outside;
    session->work = then->work;
    session->evidence = then->evidence;
    session->exposed |= then->exposed;
    session->untrusted |= then->untrusted;
    network_policy_add(&session->network, &session->network.reached, then->network.reached, arena);
    if (session_may_be_tainted(then)) {
        network_policy_close(&session->network);
    }
    session->sandbox = (SandboxState){
        .id = "",
        .driver = "",
        .state = then->sandbox.checkpoints.count ? SANDBOX_HIBERNATED : SANDBOX_NONE,
        .generation = session->sandbox.generation,
        .template = then->sandbox.template,
        .spent_ms = session->sandbox.spent_ms,
        .checkpoints = then->sandbox.checkpoints,
        .saved_whole = true,
    };
}

Slice session_beginning(const SessionState *session, Arena *arena) {
    SessionState blank = {.submodules = session->submodules,
                          .untrusted = session->untrusted,
                          .outside = {session->outside.command, .typed = session->outside.typed}};
    EACH (was, session->checkouts) {
        const Checkout *first = stack_of(session->layers, was).items[0];
        *ARRAY_PUSH(arena, &blank.checkouts) = (Checkout){was->repo,
                                                          .base = first->base,
                                                          .asked_commit = first->asked_commit,
                                                          .path = was->path,
                                                          .submodule = was->submodule,
                                                          .access = was->access,
                                                          .upload = was->upload};
    }
    return wire_encode_in(arena, &WIRE_SESSION_STATE, &blank);
}

NetworkPolicy session_network(const SessionState *session) {
    return network_policy_resolve(&session->network, &(NetworkPolicy){session->default_network});
}

void session_forget_opening(SessionState *session) {
    if (!session->opening.head) {
        session->opening = (Opening){.model = "", .effort = ""};
    }
}

bool session_may_be_tainted(const SessionState *session) {
    EACH (checkout, session->checkouts) {
        if (slice_starts_with(slice_of(checkout->base), S(AGENT_BRANCH_PREFIX))) {
            return true;
        }
    }
    /* A session from before there was `restricted` has no record of whether its model acted. */
    bool unrecorded = !session->network.closes && session->turn_count > 0;
    return session->network.closed || session->untrusted || unrecorded;
}

bool session_has_repo(const SessionState *session) {
    return session->checkouts.count > 1 || !text_empty(session_root(session)->repo);
}

bool session_is_provisioned(const SessionState *session) {
    EACH (checkout, session->checkouts) {
        if (!checkout->present || checkout->setup_owed) {
            return false;
        }
    }
    return true;
}

const char *session_branch_of(const SessionState *session, const Checkout *checkout) {
    return text_empty(checkout->remote.branch) ? session->branch : checkout->remote.branch;
}

const char *session_present_branch(const SessionState *session) {
    const Checkout *root = session_root(session);
    return root->level ? root->remote.branch : session->branch;
}

/* A repository that has been renamed since the session began is known by the number alone. */
bool session_find_stack(const SessionState *session, const char *repo, int64_t number,
                        PullStack *out) {
    bool is_known = false;
    EACH (checkout, session->checkouts) {
        is_known |= slice_is_any_case(slice_of(checkout->repo), repo);
    }
    EACH (checkout, session->checkouts) {
        PullStack stack = stack_of(session->layers, checkout);
        if ((!is_known || slice_is_any_case(slice_of(checkout->repo), repo)) &&
            stack_find(&stack, number)) {
            *out = stack;
            return true;
        }
    }
    return false;
}

bool session_diff_is_stored(const SessionState *session) {
    const Checkout *root = session_root(session);
    return !root->present || root->setup_owed || session->archived ||
           (session->sandbox.saved_whole && session->sandbox.diff_current);
}

bool session_pushes(const SessionState *session) {
    return text_equal(session->publish, PUBLISH_MODE_PUSH) ||
           text_equal(session->publish, PUBLISH_MODE_PR);
}

bool session_opens_pull_requests(const SessionState *session) {
    return text_equal(session->publish, PUBLISH_MODE_PR) && !session->policy.read_only;
}

static json_t *number_of(const Checkout *layer) {
    return layer && *layer->remote.pull_request_url
               ? json_integer(layer->remote.pull_request_number)
               : NULL;
}

json_t *pull_request_json(const PullStack *stack, const Checkout *layer) {
    bool is_live = layer_is_live(layer);
    return json_pack("{ss sI ss so* so*}", "url", layer->remote.pull_request_url, "number",
                     layer->remote.pull_request_number, "repo", layer->repo, "below",
                     is_live ? number_of(stack_below(stack, layer)) : NULL, "above",
                     is_live ? number_of(stack_above(stack, layer)) : NULL);
}

json_t *session_pull_requests(const SessionState *session) {
    json_t *list = json_array();
    EACH (checkout, session->checkouts) {
        PullStack stack = stack_of(session->layers, checkout);
        for (size_t i = 0; i < stack.count; i++) {
            if (!text_empty(stack.items[i]->remote.pull_request_url)) {
                json_array_append_new(list, pull_request_json(&stack, stack.items[i]));
            }
        }
    }
    return list;
}
