#include "services/driver/providers/vercel/firewall.h"

#include "common/crypto/encoding.h"
#include "services/driver/broker/swap.h"

#define HTTPS_PORT 443
#define ANY_HOST "*"

/*
 * Vercel sets a header to a fixed value, and cannot swap a part of one. So there is a rule for each
 * usual way of sending a token, which matches only if the placeholder is sent in that way.
 */
static const struct {
    const char *header;
    const char *before;
    const char *after;
    bool basic;
} FORMS[] = {
    {"authorization", "Bearer ", ""},
    {"authorization", "token ", ""},
    {"authorization", "", ""},
    {"authorization", "x-access-token:", "", true},
    {"authorization", "oauth2:", "", true},
    {"authorization", "__token__:", "", true},
    {"authorization", "", ":", true},
    {"x-api-key", "", ""},
    {"api-key", "", ""},
    {"private-token", "", ""},
};

typedef struct {
    const char *reason;
    const char *message;
} Unsupported;

static Unsupported why_unsupported(const Secret *secret) {
    if (!secret->allow_unscrubbed) {
        return (Unsupported){"unscrubbed",
                             "Vercel cannot scrub a secret from replies, so its placeholder is not "
                             "swapped there; store it with allow_unscrubbed to accept that"};
    }
    if (!secret_has_place(secret, PLACE_HEADER) ||
        slice_contains(slice_trim(secret->value), S("\n"))) {
        return (Unsupported){"place", "on Vercel, a secret can be put only in a header"};
    }
    EACH (pattern, secret->hosts) {
        if (!strchr(*pattern, ':')) {
            return (Unsupported){0};
        }
    }
    return (Unsupported){"host", "on Vercel, a secret can be used only on port 443"};
}

static json_t *header_value(size_t form, Slice token) {
    SCOPED(Buf) text = {0};
    SCOPED(Buf) basic = {0};
    buf_printf(&text, "%s%.*s%s", FORMS[form].before, SLICE_ARG(token), FORMS[form].after);
    buf_add(&basic, S("Basic "));
    base64_encode(&basic, buf_slice(&text));
    return json_text(buf_slice(FORMS[form].basic ? &basic : &text));
}

/* Returns NULL if any path will do. */
static json_t *path_matchers(const Secret *secret) {
    json_t *matchers = secret->paths.count ? json_array() : NULL;
    EACH (prefix, secret->paths) {
        Slice path = slice_of(*prefix);
        slice_take_suffix(&path, S("/"));
        if (path.len) {
            json_array_append_new(matchers, json_pack("{ss%}", "exact", path.data, path.len));
        }
        json_array_append_new(matchers,
                              json_pack("{ss%+}", "startsWith", path.data, path.len, "/"));
    }
    return matchers;
}

static void add_rules(json_t *rules, const Secret *secret) {
    OWNED(json_t) paths = path_matchers(secret);
    OWNED(json_t) methods = secret->methods.count ? strings_json(secret->methods) : NULL;
    for (size_t form = 0; form < COUNT_OF(FORMS); form++) {
        for (size_t i = 0; i < max_size(json_array_size(paths), 1); i++) {
            const char *header = FORMS[form].header;
            json_t *match =
                json_pack("{sO* sO* s[{s{ss} s{so}}]}", "path", json_array_get(paths, i), "method",
                          methods, "headers", "key", "exact", header, "value", "exact",
                          header_value(form, slice_of(secret->placeholder)));
            json_array_append_new(rules, json_pack("{so s[{s{so}}]}", "match", match, "transform",
                                                   "headers", header,
                                                   header_value(form, slice_trim(secret->value))));
        }
    }
}

/* A wildcard is covered just as a host of that name would be. */
static void allow_domain(json_t *allow, const char *domain, const Keyring *keyring) {
    json_t *rules = json_array();
    EACH (secret, keyring->secrets) {
        if (secret_is_bound(secret, (Address){domain, HTTPS_PORT}) &&
            !why_unsupported(secret).reason) {
            add_rules(rules, secret);
        }
    }
    json_object_set_new(allow, domain, rules);
}

/* It holds the secrets' values. Pure. */
static json_t *firewall_rules(const Egress *egress) {
    const Keyring *keyring = egress->keyring;
    NetworkPolicy policy = egress_policy(egress);
    bool public = network_policy_is_open(&policy);
    SCOPED(Arena) arena = {0};
    OWNED(json_t) allow = json_object();
    OWNED(json_t) subnets = json_array();
    EACH (secret, keyring->secrets) {
        EACH (host, secret->hosts) {
            if (secret_is_bound(secret, (Address){*host, HTTPS_PORT}) &&
                !why_unsupported(secret).reason &&
                egress_allows(egress, (Address){*host, HTTPS_PORT})) {
                allow_domain(allow, *host, keyring);
            }
        }
    }
    Strings hosts = public ? (Strings){0} : network_policy_hosts(&policy, &arena);
    EACH (pattern, hosts) {
        Slice rest = slice_of(*pattern);
        const char *host = arena_text(&arena, slice_split(&rest, ':'));
        if (ip_parse(slice_of(host), &(Ip){0})) {
            json_array_append_new(subnets, json_pack("s+", host, "/32"));
        } else {
            allow_domain(allow, host, keyring);
        }
    }
    if (!json_object_size(allow) && !json_array_size(subnets)) {
        return json_pack("{ss}", "mode", public ? "allow-all" : "deny-all");
    }
    if (public) {
        json_object_set_new(allow, ANY_HOST, json_array());
    }
    return json_pack("{sO so*}", "allow", allow, "subnets",
                     json_array_size(subnets) ? json_pack("{sO}", "allow", subnets) : NULL);
}

static void report_unsupported(Egress *egress) {
    OWNED(Keyring) keyring = keyring_share(egress->keyring);
    EACH (secret, keyring->secrets) {
        Unsupported unsupported =
            secret_is_brokered(secret) ? why_unsupported(secret) : (Unsupported){0};
        if (unsupported.reason) {
            egress_note(egress,
                        (NetworkDecision){EVENT_SECRET_WITHHELD, .secret = secret->name,
                                          .reason = unsupported.reason,
                                          .message = unsupported.message},
                        IGNORE_ERROR);
        }
    }
}

bool vercel_set_firewall(const VercelApi *api, const char *session, bool *offline, Egress *egress,
                         Error *err) {
    SCOPED(Arena) arena = {0};
    OWNED(json_t) rules = firewall_rules(egress);
    if (!*offline || !text_equal(json_text_at(rules, "mode"), "deny-all")) {
        *offline = false;
        const char *path = api_session_path(&arena, session, "/network-policy");
        OWNED(json_t) reply = api_call(api, "POST", path, STEAL(rules), err);
        /* If it has stopped, the next command finds that out. */
        if (!reply && !error_is(err, ERR_CLOSED) && !error_is(err, ERR_NOT_FOUND)) {
            return error_wrap(err, "cannot set the sandbox's network policy");
        }
    }
    report_unsupported(egress);
    return true;
}
