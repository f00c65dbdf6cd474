/* What the broker costs: the same calls from the host and from a sandbox. */
#include "common/metrics/metrics.h"
#include "tests/system/support/sites.h"

#include <stdio.h>

/* A sandbox's other name for the server has a secret bound to it. */
static void compare(const char *session, const char *what, const char *path) {
    const char *call = "curl -fsS -H 'Connection: close' -o /dev/null";
    const char *rest = fmt("site.test:%d%s", sites.secure, path);
    double began = metric_clock();
    sh(fmt("%s --noproxy '*' --cacert sites/ca.pem --connect-to ::127.0.0.1: 'https://www.%s'",
           call, rest));
    double direct = metric_clock() - began;
    printf("%s: %.2f s direct", what, direct);
    EACH (name, STRINGS("relayed", "brokered")) {
        began = metric_clock();
        exec_ok(session,
                fmt("%s --cacert $NODE_EXTRA_CA_CERTS 'https://%s.%s'", call, *name, rest));
        printf(", %s %.1f times as long", *name, (metric_clock() - began) / direct);
    }
    puts("");
}

SYSTEM_TEST(network, speed) {
    stack_up(sites_start(NOTHING), NOTHING);
    api("PUT", "/v1/secrets/TOKEN",
        fmt("{\"value\": \"" SITE_TOKEN "\", \"hosts\": [\"brokered.site.test:%d\"]}",
            sites.secure));
    const char *session = session_new("{}");
    exec_ok(session, fmt("curl -fsS https://brokered.site.test:%d/page", sites.secure));
    compare(session, "500 connections in turn", "/page?[1-500]");
    compare(session, "512 MiB", "/big?[1-32]");
}
