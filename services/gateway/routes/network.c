/* A session's network policy. */
#include "services/gateway/routes/routes.h"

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

/* `prefix` is what the fields' names begin with in a refusal. */
static bool read_network(Call *call, const json_t *mode, const json_t *hosts, const char *prefix,
                         NetworkPolicy *out) {
    NetworkPolicy policy = {0};
    Slice given = {json_string_value(mode), json_string_length(mode)};
    EACH (known, STRINGS(NETWORK_PUBLIC, NETWORK_ALLOWLIST, NETWORK_NONE, NETWORK_DEFAULT)) {
        policy.mode = slice_is(given, **known ? *known : "default") ? *known : policy.mode;
    }
    if (!policy.mode) {
        fail(&call->err, ERR_INVALID, "must be public, allowlist, none or default");
        return call_refuse(call, arena_printf(call->arena, "%spolicy", prefix));
    }
    bool absent =
        !hosts || json_is_null(hosts) || (json_is_array(hosts) && !json_array_size(hosts));
    if (text_equal(policy.mode, NETWORK_ALLOWLIST)
            ? !read_hosts(hosts, call->arena, &policy.hosts, &call->err)
            : !absent && !fail(&call->err, ERR_INVALID, "is only for the policy allowlist")) {
        return call_refuse(call, arena_printf(call->arena, "%shosts", prefix));
    }
    *out = policy;
    return true;
}

bool call_network(Call *call, NetworkPolicy *out) {
    const json_t *network = json_at(call->body, "network");
    if (!network || json_is_null(network)) {
        return true;
    }
    const json_t *mode = json_is_object(network) ? json_at(network, "policy") : network;
    const json_t *hosts = json_at(network, "hosts");
    if (json_object_size(network) > (size_t)(mode != NULL) + (hosts != NULL)) {
        fail(&call->err, ERR_INVALID, "has only the fields policy and hosts");
        return call_refuse(call, "network");
    }
    return read_network(call, mode, hosts, "network.", out);
}

bool put_network(Call *call) {
    ConfigureInput input = {true, .by = call->caller.user};
    return read_network(call, json_at(call->body, "policy"), json_at(call->body, "hosts"), "",
                        &input.network) &&
           accept_run(call, &(NewRun){call->id, WORKFLOW_CONFIGURE,
                                      wire_encode_in(call->arena, &WIRE_CONFIGURE_INPUT, &input)});
}
