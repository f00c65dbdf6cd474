#include "proto/network.h"

static const WireField FIELDS[] = {
    FIELD("mode", NetworkPolicy, mode),
    FIELD("hosts", NetworkPolicy, hosts),
    FIELD("revision", NetworkPolicy, revision),
};
const WireType WIRE_NETWORK_POLICY = WIRE_TYPE(NetworkPolicy, FIELDS);

bool network_policy_parse(const char *variable, const char *value, Arena *arena, NetworkPolicy *out,
                          Error *err) {
    Slice list = slice_of(value);
    EACH (mode, STRINGS(NETWORK_PUBLIC, NETWORK_NONE)) {
        if (slice_is_any_case(list, *mode)) {
            *out = (NetworkPolicy){*mode};
            return true;
        }
    }
    NetworkPolicy policy = {NETWORK_ALLOWLIST};
    for (Slice item; (item = next_listed(&list)).len;) {
        const char *pattern = host_pattern_clean(item, arena, err);
        /* A word without a dot is more likely a misspelt mode than a host. */
        if (!pattern || !slice_contains(item, S("."))) {
            return fail(err, ERR_INVALID,
                        "%s must be none, public, or domains such as example.com and "
                        "*.example.com; it has \"%.*s\"",
                        variable, SLICE_ARG(item));
        }
        strings_add(arena, &policy.hosts, pattern);
    }
    *out = policy;
    return true;
}

bool network_policy_allows(const NetworkPolicy *policy, Address address) {
    EACH (pattern, policy->hosts) {
        if (host_pattern_covers(*pattern, 0, address)) {
            return text_equal(policy->mode, NETWORK_ALLOWLIST);
        }
    }
    return text_equal(policy->mode, NETWORK_PUBLIC);
}

json_t *network_policy_json(const NetworkPolicy *policy) {
    json_t *hosts = json_array();
    EACH (pattern, policy->hosts) {
        json_array_append_new(hosts, json_string(*pattern));
    }
    return json_pack("{ss so}", "policy", text_empty(policy->mode) ? "default" : policy->mode,
                     "hosts", hosts);
}
