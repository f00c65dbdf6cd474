/* Reads the fields that describe a session. app/sessions.h checks them against each other. */
#pragma once

#include "services/gateway/app/fields.h"
#include "services/gateway/app/sessions.h"

#define SESSION_FIELDS \
    "repos submodules model effort publish title provider policy network budget check draft"

/* Fills in all but the origin, the name and what only webhooks and tasks have. */
bool session_options_read(Fields fields, SessionOptions *out);
bool session_settings_read(Fields fields, SessionSettings *out);
/* `network` may be the policy's name alone. `prefix` begins the fields' names in a refusal. */
bool network_policy_read(Context *ctx, const json_t *network, const char *prefix,
                         NetworkPolicy *out);
/* Reads a list of hosts' patterns. A refusal names `field`. */
bool hosts_read(Context *ctx, const json_t *hosts, const char *field, Strings *out);
/* Reads one of the modes of publishing. */
bool field_publish(Fields fields, const char *name, const char **out);
