#include "services/driver/providers/vercel/terms.h"

#include "common/base/clock.h"

#include <ctype.h>

#define PORTS_MAX 15

static const struct {
    const char *name;
    int64_t lifetime_ms;
    int64_t vcpus;
} PLANS[] = {
    {"hobby", 45 * MINUTE_MS, 4},
    {"pro", DAY_MS, 8},
    {"enterprise", DAY_MS, 32},
};

/* Takes the next item of a list that commas or spaces separate. Empty at the end. */
static Slice next_item(Slice *list) {
    *list = slice_skip(*list, strspn(list->data, ", "));
    Slice item = slice_head(*list, strcspn(list->data, ", "));
    *list = slice_skip(*list, item.len);
    return item;
}

static json_t *domain_of(Slice item, Error *err) {
    Slice name = item;
    slice_take_prefix(&name, S("*."));
    if (!slice_is_word(name, ".-") || !slice_contains(name, S("."))) {
        fail(err, ERR_MISCONFIGURED,
             "OUTBOARD_VERCEL_NETWORK must be none, public, or domains such as example.com and "
             "*.example.com; it has \"%.*s\"",
             SLICE_ARG(item));
        return NULL;
    }
    SCOPED(Buf) lower = {0};
    for (size_t i = 0; i < item.len; i++) {
        buf_add_byte(&lower, (char)tolower((unsigned char)item.data[i]));
    }
    return json_text(buf_slice(&lower));
}

static json_t *read_policy(Slice list, Error *err) {
    if (slice_is_any_case(list, "none") || slice_is_any_case(list, "public")) {
        return json_pack("{ss}", "mode",
                         slice_is_any_case(list, "none") ? "deny-all" : "allow-all");
    }
    OWNED(json_t) domains = json_array();
    for (Slice item; (item = next_item(&list)).len;) {
        if (json_array_append_new(domains, domain_of(item, err)) != 0) {
            return NULL;
        }
    }
    return json_array_size(domains) ? json_pack("{sO}", "allow", domains)
                                    : json_pack("{ss}", "mode", "deny-all");
}

static json_t *read_ports(Slice list, Error *err) {
    OWNED(json_t) ports = json_array();
    for (Slice item; (item = next_item(&list)).len;) {
        int64_t port = 0;
        if (!slice_to_int(item, &port) || port < 1 || port > UINT16_MAX ||
            json_array_size(ports) == PORTS_MAX) {
            fail(err, ERR_MISCONFIGURED,
                 "OUTBOARD_VERCEL_PUBLIC_PORTS must be at most %d port numbers; it has \"%.*s\"",
                 PORTS_MAX, SLICE_ARG(item));
            return NULL;
        }
        json_array_append_new(ports, json_integer(port));
    }
    return STEAL(ports);
}

static bool require(const char *value, const char *name, Error *err) {
    return *value || fail(err, ERR_MISCONFIGURED, "SANDBOX_PROVIDER=vercel needs %s", name);
}

json_t *terms_read(const Settings *settings, Error *err) {
    if (!require(settings->vercel_token, "VERCEL_TOKEN", err) ||
        !require(settings->vercel_team_id, "VERCEL_TEAM_ID", err) ||
        !require(settings->vercel_project_id, "VERCEL_PROJECT_ID", err)) {
        return NULL;
    }
    OWNED(json_t) policy = read_policy(slice_of(settings->vercel_network), err);
    OWNED(json_t) ports = policy ? read_ports(slice_of(settings->vercel_public_ports), err) : NULL;
    if (!ports) {
        return NULL;
    }
    size_t plan = 0;
    while (!text_equal(PLANS[plan].name, settings->vercel_plan)) {
        REQUIRE(++plan < COUNT_OF(PLANS));
    }
    /* The database says how long a snapshot is kept, and may renew it; so Vercel must not. */
    JsonMember members[] = {
        {"timeout",
         json_integer(min_int(settings->vercel_lifetime_s * SECOND_MS, PLANS[plan].lifetime_ms))},
        {"resources", json_pack("{sI}", "vcpus",
                                (json_int_t)min_int(settings->vercel_vcpus, PLANS[plan].vcpus))},
        {"networkPolicy", STEAL(policy)},
        {"ports", STEAL(ports)},
        {"persistent", json_true()},
        {"snapshotExpiration", json_integer(0)},
    };
    return JSON_FROM(members);
}
