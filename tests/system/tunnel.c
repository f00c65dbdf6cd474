#include "tests/system/support/faults.h"
#include "tests/system/support/visitor.h"

#include <string.h>
#include <unistd.h>

/* Beside the stack's own. Returns its URL. */
static const char *gateway_start(const char *key, Background **process) {
    *process = service_start(
        "gateway", STRINGS("OUTBOARD_LISTEN=127.0.0.1:0", fmt("OUTBOARD_TUNNEL_KEY=%s", key)));
    const char *address = strstr(slurp((*process)->log), "127.0.0.1:");
    return fmt("http://%.*s", (int)strspn(address, "0123456789.:"), address);
}

SYSTEM_TEST(tunnel, reaches_every_gateway_that_has_the_key_and_outlasts_crashes) {
    stack_up(NOTHING, NOTHING);
    const char *id = session_new("{}");
    app_start(id, 3000, "127.0.0.1");
    Strings browser = STRINGS(preview_host(id, 3000), preview_cookie(id, 3000));
    const char *key = sh("cat data/secrets/tunnel-key");
    Background *second = NULL;
    const char *url = gateway_start(key, &second);
    cr_expect_eq(request("GET", url, browser, NULL).status, 200);
    redis_cli("--rdb dump.rdb");
    cr_expect_eq(sh_try(fmt("grep -c %.16s dump.rdb", key)).status, 1);

    /* The server in the sandbox outlives its driver, and the tunnel comes back. */
    Background *tab = visitor_start("heartbeat", url, browser);
    EXPECT_TEXT(background_first_line(tab), "open");
    stack_crash("driver-1");
    visitor_finish(tab);
    WAIT_UNTIL(request("GET", url, browser, NULL).status == 200);
    stack_crash("gateway-1");
    WAIT_UNTIL(request("GET", stack.url, browser, NULL).status == 200);
    redis_cli("FLUSHALL");
    cr_expect_eq(request("GET", url, browser, NULL).status, 200);

    tab = visitor_start("heartbeat", url, browser);
    EXPECT_TEXT(background_first_line(tab), "open");
    service_stop(second);
    visitor_finish(tab);
}

SYSTEM_TEST(tunnel, a_gateway_with_another_key_or_none_gets_no_driver) {
    stack_up(NOTHING, NOTHING);
    const char *id = session_new("{}");
    Background *other = NULL;
    const char *url = gateway_start(fmt("%064d", 1), &other);
    WAIT_UNTIL(strstr(slurp(stack.up->log), "is OUTBOARD_TUNNEL_KEY the same on both sides?"));
    EXPECT_HAS(request("GET", fmt("%s/metrics", url), NOTHING, NULL).body.data,
               "outboard_tunnels 0\n");
    service_stop(other);

    url = gateway_start("", &other);
    Response refused =
        request("GET", fmt("%s/v1/sessions/%s/files", url, id), STRINGS(key_header()), NULL);
    cr_expect_eq(refused.status, 501);
    EXPECT_HAS(refused.body.data, "OUTBOARD_TUNNEL_KEY");
    service_stop(other);
}

SYSTEM_TEST(tunnel, joins_a_gateway_and_a_driver_on_different_hosts) {
    if (geteuid() != 0 ||
        sh_try("unshare --net ip link add one type veth peer name other").status != 0) {
        cr_skip_test("joining two network namespaces takes root and iproute2");
    }
    EXPECT_HAS(sh(fmt("unshare --net --pid --fork --mount-proc --kill-child " SOURCE_DIR
                      "/tests/system/two_hosts.sh %s",
                      program("outboard"))),
               "through the tunnel");
}
