/* What the broker costs: the same calls from the host and from a sandbox. */
#include "tests/bench/race.h"
#include "tests/system/support/sites.h"

/* The name `brokered` has a secret bound to it. */
static void compare(const char *session, const char *what, const char *options, const char *path) {
    const char *call = fmt("curl -fsS -H 'Connection: close' %s", options);
    const char *rest = fmt("site.test:%d%s", sites.secure, path);
    const char *inside = fmt("%s --cacert $NODE_EXTRA_CA_CERTS -H \"X-Token: $TOKEN\"", call);
    Entrant entrants[] = {
        {"direct",
         fmt("%s --noproxy '*' --cacert sites/ca.pem --connect-to ::127.0.0.1: 'https://www.%s'",
             call, rest),
         false, sites.pid},
        {"relayed", fmt("%s 'https://relayed.%s'", inside, rest), true, sites.pid},
        {"brokered", fmt("%s 'https://brokered.%s'", inside, rest), true, sites.pid},
    };
    race(what, session, entrants, COUNT_OF(entrants));
}

static const char *session_with_secret(void) {
    stack_up(sites_start(NOTHING), NOTHING);
    api("PUT", "/v1/secrets/TOKEN",
        fmt("{\"value\": \"" SITE_TOKEN "\", \"hosts\": [\"brokered.site.test:%d\"]}",
            sites.secure));
    const char *session = session_new("{}");
    exec_ok(session, fmt("curl -fsS https://brokered.site.test:%d/page", sites.secure));
    return session;
}

/* The client resumes no TLS session, as is so when each call is a process of its own. */
SYSTEM_TEST(network, connections) {
    const char *session = session_with_secret();
    compare(session, "200 connections in turn", "--no-sessionid", "/connection?[1-200]");
    compare(session, "the same, to a server that closes each", "--no-sessionid",
            "/connection/last?[1-200]");
}

SYSTEM_TEST(network, bulk) {
    compare(session_with_secret(), "256 MiB", "", "/big?[1-16]");
}
