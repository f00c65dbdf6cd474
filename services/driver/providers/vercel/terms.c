#include "services/driver/providers/vercel/terms.h"

#include "common/base/clock.h"
#include "common/io/destination.h"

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

static json_t *read_ports(Slice list, Error *err) {
    OWNED(json_t) ports = json_array();
    for (Slice item; (item = next_listed(&list)).len;) {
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
    OWNED(json_t) ports = read_ports(slice_of(settings->vercel_public_ports), err);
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
        {"networkPolicy", json_pack("{ss}", "mode", "deny-all")}, /* until it is confined */
        {"ports", STEAL(ports)},
        {"persistent", json_true()},
        {"snapshotExpiration", json_integer(0)},
    };
    return JSON_FROM(members);
}
