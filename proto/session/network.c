#include "proto/session/network.h"

#define HTTPS_PORT 443

static const WireField FIELDS[] = {
    FIELD("mode", NetworkPolicy, mode),         FIELD("hosts", NetworkPolicy, hosts),
    FIELD("revision", NetworkPolicy, revision), FIELD("closes", NetworkPolicy, closes),
    FIELD("closed", NetworkPolicy, closed),     FIELD("reached", NetworkPolicy, reached),
    FIELD("ruled", NetworkPolicy, ruled),
};
const WireType WIRE_NETWORK_POLICY = WIRE_TYPE(NetworkPolicy, FIELDS);

bool network_policy_parse(const char *variable, const char *value, Arena *arena, NetworkPolicy *out,
                          Error *err) {
    Slice list = slice_of(value);
    EACH (mode, STRINGS(NETWORK_RESTRICTED, NETWORK_PUBLIC, NETWORK_NONE)) {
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
                        "%s must be restricted, public, none, or domains such as example.com "
                        "and *.example.com; it has \"%.*s\"",
                        variable, SLICE_ARG(item));
        }
        strings_add(arena, &policy.hosts, pattern);
    }
    *out = policy;
    return true;
}

NetworkPolicy network_policy_resolve(const NetworkPolicy *policy, const NetworkPolicy *fallback) {
    if (!text_empty(policy->mode)) {
        return *policy;
    }
    if (!network_policy_is_restricted(fallback)) {
        return *fallback;
    }
    NetworkPolicy resolved = *policy;
    resolved.mode = policy->closes ? NETWORK_RESTRICTED : NETWORK_PUBLIC;
    return resolved;
}

bool network_policy_is_restricted(const NetworkPolicy *policy) {
    return text_equal(policy->mode, NETWORK_RESTRICTED);
}

bool network_policy_is_open(const NetworkPolicy *policy) {
    return network_policy_is_restricted(policy) ? !policy->closed
                                                : text_equal(policy->mode, NETWORK_PUBLIC);
}

Strings network_policy_hosts(const NetworkPolicy *policy, Arena *arena) {
    Strings all = {0};
    bool restricted = network_policy_is_restricted(policy);
    if (restricted || text_equal(policy->mode, NETWORK_ALLOWLIST)) {
        strings_extend(arena, &all, policy->hosts);
    }
    if (restricted) {
        strings_extend(arena, &all, policy->reached);
        strings_extend(arena, &all, policy->ruled);
    }
    return all;
}

bool network_policy_allows(const NetworkPolicy *policy, Address address) {
    SCOPED(Arena) arena = {0};
    Strings patterns = network_policy_hosts(policy, &arena);
    EACH (pattern, patterns) {
        if (host_pattern_covers(*pattern, 0, address)) {
            return true;
        }
    }
    return network_policy_is_open(policy);
}

bool network_policy_add(NetworkPolicy *policy, Strings *list, Strings hosts, Arena *arena) {
    bool added = hosts_merge(list, hosts, ALLOWLIST_MAX, arena);
    policy->revision += added;
    return added;
}

bool network_policy_close(NetworkPolicy *policy) {
    bool was_open = !policy->closed;
    policy->closed = true;
    policy->revision += was_open;
    return was_open;
}

json_t *network_policy_json(const NetworkPolicy *policy) {
    return json_pack("{ss so}", "policy", text_empty(policy->mode) ? "default" : policy->mode,
                     "hosts", strings_json(policy->hosts));
}

bool hosts_merge(Strings *list, Strings hosts, size_t max, Arena *arena) {
    size_t before = list->count;
    EACH (host, hosts) {
        if (list->count < max && !strings_have(*list, *host)) {
            strings_add(arena, list, *host);
        }
    }
    return list->count > before;
}

Address host_address(const char *host, Arena *arena) {
    Slice rest = slice_of(host);
    Address address = {arena_text(arena, slice_split(&rest, ':')), HTTPS_PORT};
    slice_to_int(rest, &address.port);
    return address;
}

const char *hosts_text(Strings hosts, Arena *arena) {
    SCOPED(Buf) text = {0};
    EACH (host, hosts) {
        buf_printf(&text, "%s%s", text.len ? ", " : "", *host);
    }
    return arena_text(arena, buf_slice(&text));
}
