/* What a command can see of the host. Every target here is one that the test itself set up. */
#include "tests/system/support/api.h"

#include <string.h>
#include <unistd.h>

static void expect_refused(const char *session, const char *command) {
    json_t *result = run_result(exec_start(session, command));
    cr_expect(json_int_at(result, "exit_code") != 0, "%s was allowed: %s", command, dump(result));
    cr_expect(json_int_at(result, "exit_code") != 127, "%s was not even tried: %s", command,
              dump(result));
}

static const char *port_of(const char *url) {
    Slice rest = slice_of(strrchr(url, ':') + 1);
    return arena_text(&test_arena, slice_split(&rest, '/'));
}

SYSTEM_TEST(isolation, no_key_file_process_or_port_of_the_host_is_in_reach) {
    stack_up(STRINGS("ANTHROPIC_API_KEY=planted-model-key", "GITHUB_TOKEN=planted-github-token",
                     "UNRELATED=planted-variable"),
             NOTHING);
    const char *session = session_new("{}");
    const char *neighbour = session_new("{}");
    exec_ok(neighbour, "echo planted-neighbour >theirs; sleep 600 &");
    sh("echo planted-file >host-file; chmod 644 host-file");

    const char *visible =
        exec_ok(session, "env; cat /proc/*/environ /proc/*/cmdline 2>&1 | tr '\\0' ' '; "
                         "grep -rs 'plante[d]-' /etc /home /tmp /workspace /run /var; true");
    EXPECT_HAS(visible, "HOME=/home/agent");
    EACH (secret, STRINGS("planted-", stack.token, "POSTGRES_URL", "REDIS_URL", "ENCRYPTION_KEY")) {
        cr_expect(!strstr(visible, *secret), "%s can be seen", *secret);
    }

    EACH (path, STRINGS(fmt("%s/host-file", scratch()), fmt("%s/client.env", stack.data_dir),
                        "/root", "/etc/shadow", "/etc/ssh", "/sys/kernel")) {
        expect_refused(session, fmt("test -e %s", *path));
    }
    EXPECT_TEXT(exec_ok(session, "ls /home"), "agent");
    EACH (path, STRINGS("/x", "/usr/x", "/etc/x", "/etc/passwd", "/run/outboard-guest")) {
        expect_refused(session, fmt("touch %s", *path));
    }

    /* The guest, this command's supervisor, and the command. */
    EXPECT_TEXT(exec_ok(session, "exec cat /proc/[0-9]*/comm"),
                "outboard-guest\noutboard-guest\ncat");
    expect_refused(session, "ls /proc/1/fd");
    EXPECT_TEXT(exec_ok(session, "exec ls /proc/self/fd"), "0\n1\n2\n3"); /* the last is ls's own */

    EXPECT_TEXT(exec_ok(session, "tail -n +3 /proc/net/dev | cut -d: -f1"), "lo");
    EACH (url, STRINGS(stack.url, stack.postgres_url, stack.redis_url)) {
        const char *dial = fmt("exec 3<>/dev/tcp/127.0.0.1/%s", port_of(*url));
        sh(dial);
        expect_refused(session, dial);
    }
}

SYSTEM_TEST(isolation, commands_have_no_privileges) {
    stack_up(NOTHING, NOTHING);
    const char *session = session_new("{}");
    const char *status = exec_ok(session, "touch mine; cat /proc/self/status");
    EACH (line, STRINGS("CapEff:\t0000000000000000", "CapBnd:\t0000000000000000", "NoNewPrivs:\t1",
                        "Seccomp:\t2", "Uid:\t1000")) {
        EXPECT_HAS(status, *line);
    }
    EXPECT_TEXT(sh("stat -c %u data/driver/1/sandboxes/*/workspace/mine"),
                geteuid() == 0 ? "60999" : fmt("%d", geteuid()));
    EACH (kind, STRINGS("user", "pid", "mnt", "ipc", "net", "uts")) {
        const char *command = fmt("readlink /proc/self/ns/%s", *kind);
        cr_expect(!text_equal(exec_ok(session, command), sh(command)), "it shares the %s namespace",
                  *kind);
    }
    expect_refused(session, "unshare --user true");

    /* The toolchain works, threads and all, and the guest survives a command's worst. */
    EXPECT_TEXT(exec_ok(session,
                        "echo 'int puts(const char *); int main(void) { puts(\"built\"); }' >a.c;"
                        "cc a.c && ./a.out | rg --threads 2 built"),
                "built");
    run_result(exec_start(session, "kill -KILL 1; kill -STOP 1; kill -KILL -1"));
    EXPECT_TEXT(exec_ok(session, "ls mine"), "mine");
    cr_expect(json_array_size(events_of(session, "sandbox.started")) == 1);
}

SYSTEM_TEST(isolation, each_service_has_only_its_own_secrets) {
    stack_up(STRINGS("ANTHROPIC_API_KEY=model-key", "GITHUB_TOKEN=github-token"), NOTHING);
    static const char *const EXPECTED[][2] = {
        {"gateway-1", "ENCRYPTION_KEY OUTBOARD_TUNNEL_KEY POSTGRES_URL"},
        {"scheduler-1",
         "ANTHROPIC_API_KEY ENCRYPTION_KEY OUTBOARD_DRIVER_KEY OUTBOARD_GITHUB_KEY POSTGRES_URL"},
        {"driver-1", "OUTBOARD_DRIVER_KEY OUTBOARD_TUNNEL_KEY"},
        {"github-1", "GITHUB_TOKEN OUTBOARD_GITHUB_KEY"},
    };
    for (size_t i = 0; i < COUNT_OF(EXPECTED); i++) {
        EXPECT_TEXT(
            sh(fmt("cut -z -d= -f1 /proc/%d/environ | { grep -zE 'KEY|TOKEN|POSTGRES' || true; } |"
                   "sort -z | xargs -0",
                   stack_pid(EXPECTED[i][0]))),
            EXPECTED[i][1]);
    }
    cr_expect(!strstr(sql("SELECT api_keys::text FROM api_keys"), stack.token + strlen("obk_")));
}

SYSTEM_TEST(isolation, without_it_nothing_starts) {
    sh("mkdir bin; printf '#!/bin/sh\\necho \"bwrap: No permissions to create new namespace\" >&2; "
       "exit 1' >bin/bwrap;"
       "chmod -R 755 bin .");
    Strings env = stack_env(STRINGS(fmt("PATH=%s/bin:%s", scratch(), getenv("PATH"))));
    Background *up =
        background_start(STRINGS(program("outboard"), "up", "--listen", "127.0.0.1:0"), env);
    cr_expect(background_stop(up, 0) == 1);
    EXPECT_HAS(slurp(up->log), "commands cannot be isolated, so none will run");
    EXPECT_HAS(slurp(up->log), "No permissions to create new namespace");
    EXPECT_HAS(slurp(up->log), "user namespaces");
    EXPECT_TEXT(sh("ls data/run | grep -c pid || true"), "0");
}
