/* What the tunnel costs a preview: against the same server on the host, and in memory. */
#include "tests/system/support/visitor.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define STALLED_READERS 100
#define REQUESTS 500

static double seconds_for(const char *script) {
    int64_t start_ms = clock_monotonic_ms();
    sh(script);
    return (double)(clock_monotonic_ms() - start_ms) / SECOND_MS;
}

static void compare(const char *what, const char *direct, const char *tunnelled) {
    double direct_s = seconds_for(direct);
    double tunnelled_s = seconds_for(tunnelled);
    printf("%s: %.2f s direct, %.2f s through the tunnel, %.1f times as long\n", what, direct_s,
           tunnelled_s, tunnelled_s / direct_s);
}

static void show_peaks(const char *when) {
    printf("peak resident memory %s:", when);
    EACH (child, STRINGS("gateway-1", "driver-1")) {
        const char *peak = strstr(slurp(fmt("/proc/%d/status", stack_pid(*child))), "VmHWM:");
        printf(" %s %.1f MiB", *child, strtod(peak + strlen("VmHWM:"), NULL) / KIB);
    }
    puts("");
}

static json_t *flood(const char *id) {
    return preview_get(id, 3000, "/flooded").json;
}

SYSTEM_TEST(tunnel, speed_and_memory) {
    stack_up(NOTHING, NOTHING);
    const char *id = session_new("{}");
    app_start(id, 3000, "127.0.0.1");
    Background *app = background_start(
        STRINGS("node", SOURCE_DIR "/tests/clients/dist/app.cjs", "0", "127.0.0.1"), NOTHING);
    const char *direct =
        fmt("curl -s --noproxy '*' http://127.0.0.1:%s", background_first_line(app));
    const char *tunnelled = fmt("curl -s --noproxy '*' -H '%s' -H '%s' %s", preview_host(id, 3000),
                                preview_cookie(id, 3000), stack.url);
    show_peaks("at first");

    const char *many = fmt("/[1-%d] --fail >/dev/null", REQUESTS);
    compare(fmt("%d requests in turn", REQUESTS), fmt("%s%s", direct, many),
            fmt("%s%s", tunnelled, many));
    const char *large = "/flood | head -c 1G | wc -c | grep -x 1073741824";
    compare("1 GiB", fmt("set +o pipefail; %s%s", direct, large),
            fmt("set +o pipefail; %s%s", tunnelled, large));
    show_peaks("after that");

    background_start(STRINGS("bash", "-c",
                             fmt("exec %s/flood#[1-%d] -Z --parallel-immediate --parallel-max %d "
                                 "--limit-rate 1k >/dev/null",
                                 tunnelled, STALLED_READERS, STALLED_READERS)),
                     NOTHING);
    WAIT_UNTIL(json_int_at(flood(id), "open") == STALLED_READERS);
    for (int64_t before = -1, now; (now = json_int_at(flood(id), "sent")) != before; before = now) {
        exec_ok(id, "true");
    }
    show_peaks(fmt("with %d stalled readers", STALLED_READERS));
}
