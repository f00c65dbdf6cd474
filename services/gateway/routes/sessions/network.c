/* A session's network policy, and the rules that admins make for a repository or for everybody. */
#include "proto/session/inputs.h"
#include "services/gateway/routes/people/people.h"
#include "services/gateway/routes/routes.h"
#include "services/gateway/store/network_rules.h"
#include "services/gateway/store/questions.h"
#include "services/shared/repo.h"

static bool read_hosts(const json_t *hosts, Arena *arena, Strings *out, Error *err) {
    if (!json_is_array(hosts) || json_array_size(hosts) > ALLOWLIST_MAX) {
        return fail(err, ERR_INVALID, "must be a list of at most %d hosts", ALLOWLIST_MAX);
    }
    for (size_t i = 0; i < json_array_size(hosts); i++) {
        const json_t *item = json_array_get(hosts, i);
        Slice text = {json_string_value(item), json_string_length(item)};
        const char *pattern = host_pattern_clean(text, arena, err);
        if (!pattern) {
            return false;
        }
        strings_add(arena, out, pattern);
    }
    return true;
}

/* `network` may be the policy's name alone. `prefix` begins the fields' names in a refusal. */
static bool read_network(Call *call, const json_t *network, const char *prefix,
                         NetworkPolicy *out) {
    NetworkPolicy policy = {0};
    Slice given = json_slice_at(network, json_is_object(network) ? "policy" : "");
    const json_t *hosts = json_at(network, "hosts");
    const json_t *closed = json_at(network, "closed");
    EACH (known, STRINGS(NETWORK_RESTRICTED, NETWORK_PUBLIC, NETWORK_ALLOWLIST, NETWORK_NONE,
                         NETWORK_DEFAULT)) {
        policy.mode = slice_is(given, **known ? *known : "default") ? *known : policy.mode;
    }
    if (!policy.mode) {
        fail(&call->err, ERR_INVALID, "must be restricted, public, allowlist, none or default");
        return call_refuse(call, arena_printf(call->arena, "%spolicy", prefix));
    }
    bool lists = text_equal(policy.mode, NETWORK_ALLOWLIST);
    bool may_close = text_empty(policy.mode) || network_policy_is_restricted(&policy);
    if ((lists || (hosts && !json_is_null(hosts))) &&
        !read_hosts(hosts, call->arena, &policy.hosts, &call->err)) {
        return call_refuse(call, arena_printf(call->arena, "%shosts", prefix));
    }
    if (policy.hosts.count && !lists && !may_close) {
        fail(&call->err, ERR_INVALID, "is not for the policy %s", policy.mode);
        return call_refuse(call, arena_printf(call->arena, "%shosts", prefix));
    }
    policy.closed = json_is_true(closed);
    if (closed && !json_is_null(closed) && !(policy.closed && may_close)) {
        fail(&call->err, ERR_INVALID, "can only be true, with the policy restricted or default");
        return call_refuse(call, arena_printf(call->arena, "%sclosed", prefix));
    }
    *out = policy;
    return true;
}

bool call_network(Call *call, NetworkPolicy *out) {
    const json_t *network = json_at(call->body, "network");
    if (!network || json_is_null(network)) {
        return true;
    }
    size_t known = 0;
    EACH (field, STRINGS("policy", "hosts", "closed")) {
        known += json_at(network, *field) != NULL;
    }
    if (json_object_size(network) > known) {
        fail(&call->err, ERR_INVALID, "has only the fields policy, hosts and closed");
        return call_refuse(call, "network");
    }
    return read_network(call, network, "network.", out);
}

static bool configure(Call *call, const ConfigureInput *input) {
    return accept_run(call, &(NewRun){call->id, WORKFLOW_CONFIGURE,
                                      wire_encode_in(call->arena, &WIRE_CONFIGURE_INPUT, input)});
}

static Strings texts_at(const json_t *object, const char *field, Arena *arena) {
    Strings texts = {0};
    const json_t *list = json_at(object, field);
    for (size_t i = 0; i < json_array_size(list); i++) {
        strings_add(arena, &texts, arena_text(arena, json_slice_at(json_array_get(list, i), "")));
    }
    return texts;
}

/* The session's state has yet to take what was just allowed, so that is read from `rules`. */
static bool is_granted(Call *call, const char *session_id, const Question *question,
                       const json_t *rules, Strings allowed) {
    StoredSession session;
    if (!text_equal(question->kind, NETWORK_APPROVAL) ||
        !session_select(call->gateway->database, session_id, call->arena, &session, IGNORE_ERROR)) {
        return false;
    }
    OWNED(json_t) asked = json_parse(question->details, IGNORE_ERROR);
    Strings repos = texts_at(asked, "repos", call->arena);
    NetworkPolicy policy = session_network(session.state);
    policy.ruled = (Strings){0};
    strings_extend(call->arena, &policy.ruled, allowed);
    for (size_t i = 0; i < json_array_size(rules); i++) {
        const json_t *rule = json_array_get(rules, i);
        bool applies = json_is_null(json_at(rule, "repo"));
        EACH (repo, repos) {
            applies |= repo_pattern_matches(json_text_at(rule, "repo"), *repo);
        }
        if (applies) {
            strings_add(call->arena, &policy.ruled, json_text_at(rule, "host"));
        }
    }
    Strings hosts = texts_at(asked, "hosts", call->arena);
    EACH (host, hosts) {
        if (!network_policy_allows(&policy, host_address(*host, call->arena))) {
            return false;
        }
    }
    return true;
}

void answer_granted_requests(Call *call, const char *session, Strings allowed) {
    PgPool *database = call->gateway->database;
    WaitingRuns runs = {0};
    if (!runs_awaiting_hosts(database, session, call->arena, &runs, IGNORE_ERROR) || !runs.count) {
        return;
    }
    OWNED(json_t) rules =
        network_rules_select(database, &(RowPage){.limit = NETWORK_RULES_MAX}, IGNORE_ERROR);
    EACH (run, runs) {
        OpenQuestions open = {0};
        questions_select(database, run, call->arena, &open, IGNORE_ERROR);
        EACH (each, open) {
            /* It has no scope, so it allows nothing further. */
            Answer answer = {each->question->id, true, S(""), call->caller.user, ""};
            bool first = false;
            if (is_granted(call, run->session, each->question, rules, allowed) &&
                answer_insert(database, &(Creation){answer.question}, run->session, &answer, &first,
                              IGNORE_ERROR)) {
                queue_wake(call->gateway->queue, run->session);
            }
        }
    }
}

bool put_network(Call *call) {
    ConfigureInput input = {true, .by = call->caller.user};
    return read_network(call, call->body, "", &input.network) && configure(call, &input);
}

static bool call_hosts(Call *call, Strings *out) {
    if (!read_hosts(json_at(call->body, "hosts"), call->arena, out, &call->err)) {
        return call_refuse(call, "hosts");
    }
    if (out->count == 0) {
        fail(&call->err, ERR_INVALID, "must name a host");
        return call_refuse(call, "hosts");
    }
    return true;
}

bool post_network_hosts(Call *call) {
    ConfigureInput input = {.by = call->caller.user};
    StoredSession session;
    if (!call_hosts(call, &input.allows) ||
        !session_select(call->gateway->database, call->id, call->arena, &session, &call->err)) {
        return false;
    }
    /* The mode is empty until a driver has said what its default is. */
    NetworkPolicy policy = session_network(session.state);
    if (!text_empty(policy.mode) && !network_policy_is_restricted(&policy)) {
        return fail(&call->err, ERR_CONFLICT,
                    "the session's network policy is %s, which only its owner can change, with PUT "
                    "/v1/sessions/%s/network",
                    policy.mode, call->id);
    }
    if (!configure(call, &input)) {
        return false;
    }
    answer_granted_requests(call, call->id, input.allows);
    return true;
}

json_t *restriction_json(const SessionState *state) {
    NetworkPolicy policy = session_network(state);
    if (!network_policy_is_restricted(&policy)) {
        return json_null();
    }
    return json_pack("{sb so}", "closed", policy.closed, "reached", hosts_json(policy.reached));
}

static RuleChange change_of(const Call *call) {
    return (RuleChange){call->gateway->database, call->gateway->queue, call->caller.user};
}

bool post_network_rules(Call *call) {
    Strings hosts = {0};
    Slice typed = {0};
    const char *repo = "";
    if (!call_hosts(call, &hosts) ||
        !call_text(call, "repo", false, REPO_PATTERN_MAX_BYTES, &typed)) {
        return false;
    }
    /* An empty string is more likely an unset variable than a wish to allow them to everybody. */
    if (json_is_string(json_at(call->body, "repo"))) {
        repo = repo_pattern_resolve(typed, call->gateway->settings, call->arena, &call->err);
    }
    if (!repo) {
        return call_refuse(call, "repo");
    }
    RuleChange change = change_of(call);
    json_t *rules = network_rules_put(&change, STRINGS(repo), hosts, &call->err);
    if (!rules) {
        return false;
    }
    answer_granted_requests(call, NULL, (Strings){0});
    return respond_row(call, 201, json_pack("{so}", "rules", rules));
}

bool get_network_rules(Call *call) {
    RowPage page = {0};
    return call_row_page(call, &page) &&
           respond_rows(call, "rules",
                        network_rules_select(call->gateway->database, &page, &call->err), &page);
}

bool delete_network_rule(Call *call) {
    RuleChange change = change_of(call);
    return network_rule_delete(&change, call->id, &call->err) && respond_withdrawn(call, call->id);
}

bool call_allow_hosts(Call *call, const Question *question, Answer *answer) {
    if (!call_choice(call, "scope",
                     ALLOW_FOR_SESSION " " ALLOW_FOR_REPOSITORY " " ALLOW_FOR_EVERYBODY,
                     &answer->scope)) {
        return false;
    }
    if (!answer->approved || !text_equal(question->kind, NETWORK_APPROVAL)) {
        if (text_empty(answer->scope)) {
            return true;
        }
        fail(&call->err, ERR_INVALID, "is only for a yes to a request for hosts");
        return call_refuse(call, "scope");
    }
    if (text_empty(answer->scope) || text_equal(answer->scope, ALLOW_FOR_SESSION)) {
        answer->scope = ALLOW_FOR_SESSION;
        return true;
    }
    if (call->caller.role != ROLE_ADMIN) {
        return fail(&call->err, ERR_FORBIDDEN,
                    "only an admin can allow a host for more than the session");
    }
    OWNED(json_t) asked = json_parse(question->details, IGNORE_ERROR);
    Strings repos = texts_at(asked, "repos", call->arena);
    bool for_everybody = text_equal(answer->scope, ALLOW_FOR_EVERYBODY);
    if (!for_everybody && repos.count == 0) {
        fail(&call->err, ERR_INVALID, "cannot be repository, since the session has none");
        return call_refuse(call, "scope");
    }
    RuleChange change = change_of(call);
    OWNED(json_t) rules = network_rules_put(&change, for_everybody ? STRINGS("") : repos,
                                            texts_at(asked, "hosts", call->arena), &call->err);
    return rules != NULL;
}
