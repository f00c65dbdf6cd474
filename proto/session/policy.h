/* What a session's agent may do, and what it must ask a person about. See docs/use/agent.md. */
#pragma once

#include "common/base/json.h"
#include "common/wire/wire.h"

#define POLICY_RULES_MAX 100
#define POLICY_PATTERN_MAX_BYTES 256

#define ACTION_ALLOW "allow"
#define ACTION_ASK "ask"
#define ACTION_DENY "deny"

/* The sandbox's provider cannot keep commands from writing to the workspace. */
#define ERR_NO_READ_ONLY "read_only_unsupported"

/* Its patterns are those of common/base/wildcard.h. */
typedef struct {
    const char *tool;
    const char *command; /* If this is empty, the rule is for any call of the tool. */
    const char *action;
} ToolRule;

/* A zeroed one allows everything. */
typedef struct {
    ARRAY(ToolRule) rules;
    const char *otherwise; /* This is the action where no rule matches. Empty means ACTION_ALLOW. */
    bool read_only;
    bool approve_push;
} SessionPolicy;
extern const WireType WIRE_SESSION_POLICY;

/* These convert from and to the API's form. */
bool session_policy_parse(const json_t *json, Arena *arena, SessionPolicy *out, Error *err);
json_t *session_policy_json(const SessionPolicy *policy);
