/* What the tunnel costs a preview and a download: against a server on the host, and in memory. */
#include "tests/bench/race.h"
#include "tests/system/support/visitor.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define STALLED_READERS 100
#define REQUESTS 500

/* The process that has `app.cjs 3000` among its arguments, and works in the sandbox. */
static pid_t sandboxed_app(const char *workspace) {
    return (pid_t)strtol(sh(fmt("for pid in $(pgrep -f '^[^ ]*node .*app.cjs 3000'); do"
                                "  if [ /proc/$pid/cwd -ef %s ]; then echo $pid; fi; done",
                                workspace)),
                         NULL, 10);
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
    const char *workspace = sh("echo $PWD/data/driver/1/sandboxes/*/workspace");
    exec_ok(id, "head -c 256M /dev/urandom >large");
    const char *source = SOURCE_DIR "/tests/clients/dist/app.cjs";
    Background *app = background_start(
        STRINGS("env", "-C", workspace, "node", source, "0", "127.0.0.1"), NOTHING);
    pid_t inside = sandboxed_app(workspace);
    cr_assert(inside);
    const char *direct =
        fmt("curl -s --noproxy '*' http://127.0.0.1:%s", background_first_line(app));
    const char *tunnelled = fmt("curl -s --noproxy '*' -H '%s' -H '%s' %s", preview_host(id, 3000),
                                preview_cookie(id, 3000), stack.url);
    show_peaks("at first");

    const char *many = fmt("/[1-%d] --fail", REQUESTS);
    Entrant small[] = {{"direct", fmt("%s%s", direct, many), false, app->pid},
                       {"preview", fmt("%s%s", tunnelled, many), false, inside}};
    race(fmt("%d requests in turn", REQUESTS), id, small, COUNT_OF(small));
    Entrant large[] = {
        {"direct", fmt("%s/large --fail", direct), false, app->pid},
        {"preview", fmt("%s/large --fail", tunnelled), false, inside},
        {"download", fmt("curl -fsS --noproxy '*' -H 'Authorization: Bearer %s' "
                         "'%s/v1/sessions/%s/files/content?path=large'",
                         stack.token, stack.url, id)},
    };
    race("a file of 256 MiB", id, large, COUNT_OF(large));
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
