/* What a session's sandbox may connect to. docs/operate/security.md describes the policies. */
#pragma once

#include "common/base/json.h"
#include "common/io/destination.h"
#include "common/wire/wire.h"

#define NETWORK_DEFAULT "" /* The operator of the sandbox's driver has chosen the mode. */
#define NETWORK_RESTRICTED "restricted"
#define NETWORK_PUBLIC "public"
#define NETWORK_ALLOWLIST "allowlist"
#define NETWORK_NONE "none"

#define ALLOWLIST_MAX 256
/* So many refused hosts are remembered for a command, a turn or a session. */
#define REFUSED_MAX 32
#define NETWORK_RULES_MAX 1000

/* The kind of question by which an agent asks for hosts. */
#define NETWORK_APPROVAL "network_approval"

/* Each list holds clean patterns, which are for any port unless they name one. */
typedef struct {
    const char *mode;
    Strings hosts;    /* A person has allowed these for the session. */
    int64_t revision; /* Each change raises this, so that a late job cannot undo the change. */

    /* The rest matters only under `restricted`, but is kept in case the mode becomes that. */
    bool closes;     /* Builds, and sessions from before there was `restricted`, stay open. */
    bool closed;     /* The sandbox may hold code that is not trusted. This is never undone. */
    Strings reached; /* The repository's scripts reached these while the network was open. */
    Strings ruled;   /* An admin has allowed these for its repositories, or for everybody. */
} NetworkPolicy;
extern const WireType WIRE_NETWORK_POLICY;

/* A host that an admin has allowed. */
typedef struct {
    const char *repo; /* This is a pattern as in services/shared/repo.h, or empty for everybody. */
    const char *host;
} NetworkRule;
typedef ARRAY(NetworkRule) NetworkRules;

/* A variable that says `restricted`, `public`, `none`, or the hosts to allow. */
bool network_policy_parse(const char *variable, const char *value, Arena *arena, NetworkPolicy *out,
                          Error *err);
/* The policy that is in force where `fallback` is the operator's default. */
NetworkPolicy network_policy_resolve(const NetworkPolicy *policy, const NetworkPolicy *fallback);
bool network_policy_is_restricted(const NetworkPolicy *policy);
/* Whether it allows any public address just now. */
bool network_policy_is_open(const NetworkPolicy *policy);
/* All that it allows unless it is open, apart from the hosts of secrets. */
Strings network_policy_hosts(const NetworkPolicy *policy, Arena *arena);
/* `address` has a clean host. */
bool network_policy_allows(const NetworkPolicy *policy, Address address);
/* Adds to `list`, which is one of the policy's. Returns whether any host was new and had room. */
bool network_policy_add(NetworkPolicy *policy, Strings *list, Strings hosts, Arena *arena);
/* Returns whether it was open until now. */
bool network_policy_close(NetworkPolicy *policy);
/* Gives it as the API shows it. */
json_t *network_policy_json(const NetworkPolicy *policy);

/* Adds those that `list` lacks, until it has `max`. Returns whether it added any. */
bool hosts_merge(Strings *list, Strings hosts, size_t max, Arena *arena);
/* Takes NAME or NAME:PORT apart. A name alone stands for its HTTPS port. */
Address host_address(const char *host, Arena *arena);
/* Joins them with commas. */
const char *hosts_text(Strings hosts, Arena *arena);
