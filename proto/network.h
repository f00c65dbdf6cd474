/* What a session's sandbox may connect to. */
#pragma once

#include "common/base/json.h"
#include "common/io/destination.h"
#include "common/wire/wire.h"

#define NETWORK_DEFAULT "" /* whatever its driver's operator has chosen */
#define NETWORK_PUBLIC "public"
#define NETWORK_ALLOWLIST "allowlist"
#define NETWORK_NONE "none"

#define ALLOWLIST_MAX 256

typedef struct {
    const char *mode;
    Strings hosts;    /* of an allowlist: clean patterns, for any port unless they name one */
    int64_t revision; /* which each change raises, so that a late job cannot undo it */
} NetworkPolicy;
extern const WireType WIRE_NETWORK_POLICY;

/* A variable that says `public`, `none`, or the hosts to allow. */
bool network_policy_parse(const char *variable, const char *value, Arena *arena, NetworkPolicy *out,
                          Error *err);
/* `address` has a clean host. */
bool network_policy_allows(const NetworkPolicy *policy, Address address);
/* As the API shows it. */
json_t *network_policy_json(const NetworkPolicy *policy);
