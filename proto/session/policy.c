#include "proto/session/policy.h"

#include <ctype.h>
#include <string.h>

static const WireField RULE_FIELDS[] = {
    FIELD("tool", ToolRule, tool, .required = true),
    FIELD("command", ToolRule, command),
    FIELD("action", ToolRule, action, .required = true),
};
static const WireType WIRE_RULE = WIRE_TYPE(ToolRule, RULE_FIELDS);

static const WireField FIELDS[] = {
    ARRAY_FIELD("rules", SessionPolicy, rules, WIRE_RULE),
    FIELD("otherwise", SessionPolicy, otherwise),
    FIELD("read_only", SessionPolicy, read_only),
    FIELD("approve_push", SessionPolicy, approve_push),
};
const WireType WIRE_SESSION_POLICY = WIRE_TYPE(SessionPolicy, FIELDS);

/* A misspelt field would silently leave allowed what it was meant to forbid. */
static bool check_object(const json_t *object, const char *fields, Error *err) {
    if (!json_is_object(object)) {
        return fail(err, ERR_INVALID, "must be an object");
    }
    JSON_EACH_MEMBER (name, value, (json_t *)object) {
        bool known = false;
        for (Slice rest = slice_of(fields); rest.len;) {
            known |= slice_is(slice_split(&rest, ' '), name);
        }
        if (!known) {
            return fail(err, ERR_INVALID, "has no field \"%.100s\"; the fields are: %s", name,
                        fields);
        }
    }
    return true;
}

static bool is_given(const json_t *object, const char *field) {
    const json_t *value = json_object_get(object, field);
    return value && !json_is_null(value);
}

static bool read_flag(const json_t *object, const char *field, bool *out, Error *err) {
    *out = json_is_true(json_at(object, field));
    if (is_given(object, field) && !json_is_boolean(json_at(object, field))) {
        return fail(err, ERR_INVALID, "%s must be true or false", field);
    }
    return true;
}

static bool read_action(const json_t *object, const char *field, const char **out, Error *err) {
    static const char *const ACTIONS[] = {ACTION_ALLOW, ACTION_ASK, ACTION_DENY};
    for (size_t i = 0; i < COUNT_OF(ACTIONS); i++) {
        if (slice_is_any_case(slice_trim(json_slice_at(object, field)), ACTIONS[i])) {
            *out = ACTIONS[i];
            return true;
        }
    }
    return fail(err, ERR_INVALID, "%s must be allow, ask or deny", field);
}

/* The pattern gets single spaces between its words, as commands have when they are matched. */
static bool read_pattern(const json_t *rule, const char *field, Arena *arena, const char **out,
                         Error *err) {
    Slice typed = slice_trim(json_slice_at(rule, field));
    if (typed.len == 0 || typed.len > POLICY_PATTERN_MAX_BYTES) {
        return fail(err, ERR_INVALID, "%s must be a pattern of 1 to %d bytes", field,
                    POLICY_PATTERN_MAX_BYTES);
    }
    SCOPED(Buf) pattern = {0};
    for (const char *at = typed.data; at < typed.data + typed.len; at++) {
        if (!*at || strchr(";&|<>()`'\"\n", *at)) {
            return fail(err, ERR_INVALID,
                        "%s must be plain words, without quotes, operators or redirections; each "
                        "command of a line or script is matched by itself",
                        field);
        }
        bool space = isspace((unsigned char)*at);
        if (!space || !isspace((unsigned char)at[-1])) {
            buf_add(&pattern, space ? S(" ") : (Slice){at, 1});
        }
    }
    *out = arena_text(arena, buf_slice(&pattern));
    return true;
}

static bool read_rule(const json_t *json, Arena *arena, ToolRule *out, Error *err) {
    *out = (ToolRule){"*", ""};
    if (!check_object(json, "tool command action", err)) {
        return false;
    }
    if (!is_given(json, "tool") && !is_given(json, "command")) {
        return fail(err, ERR_INVALID, "needs a tool or a command");
    }
    return (!is_given(json, "tool") || read_pattern(json, "tool", arena, &out->tool, err)) &&
           (!is_given(json, "command") ||
            read_pattern(json, "command", arena, &out->command, err)) &&
           read_action(json, "action", &out->action, err);
}

bool session_policy_parse(const json_t *json, Arena *arena, SessionPolicy *out, Error *err) {
    SessionPolicy policy = {.otherwise = ""};
    if (!check_object(json, "rules default read_only approve_push", err) ||
        !read_flag(json, "read_only", &policy.read_only, err) ||
        !read_flag(json, "approve_push", &policy.approve_push, err) ||
        (is_given(json, "default") && !read_action(json, "default", &policy.otherwise, err))) {
        return false;
    }
    const json_t *rules = json_at(json, "rules");
    /* YAML gives this. */
    bool left_empty = json_is_string(rules) && json_string_length(rules) == 0;
    if (is_given(json, "rules") && !left_empty &&
        (!json_is_array(rules) || json_array_size(rules) > POLICY_RULES_MAX)) {
        return fail(err, ERR_INVALID, "rules must be a list of at most %d", POLICY_RULES_MAX);
    }
    for (size_t i = 0; i < json_array_size(rules); i++) {
        if (!read_rule(json_array_get(rules, i), arena, ARRAY_PUSH(arena, &policy.rules), err)) {
            return error_wrap(err, "rule %zu", i + 1);
        }
    }
    *out = policy;
    return true;
}

json_t *session_policy_json(const SessionPolicy *policy) {
    json_t *rules = json_array();
    EACH (rule, policy->rules) {
        json_array_append_new(rules,
                              json_pack("{ss so ss}", "tool", rule->tool, "command",
                                        json_text_or_null(rule->command), "action", rule->action));
    }
    JsonMember members[] = {
        {"rules", rules},
        {"default", json_string(text_empty(policy->otherwise) ? ACTION_ALLOW : policy->otherwise)},
        {"read_only", json_boolean(policy->read_only)},
        {"approve_push", json_boolean(policy->approve_push)},
    };
    return JSON_FROM(members);
}
