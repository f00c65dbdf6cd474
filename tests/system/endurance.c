/* Clients that dawdle or vanish, and services that run out of descriptors. */
#include "tests/system/support/fake_github.h"
#include "tests/system/support/fake_model.h"
#include "tests/system/support/faults.h"
#include "tests/system/support/sites.h"
#include "tests/system/support/visitor.h"

#include <arpa/inet.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

/* Beyond the longest limit that is waited for. */
#define OUTLAST_MS (2 * MINUTE_MS)
#define SHORTAGE_MS (5 * SECOND_MS)
#define CROWD 100
#define UPGRADE                                                                  \
    "Connection: Upgrade\r\nUpgrade: websocket\r\nSec-WebSocket-Version: 13\r\n" \
    "Sec-WebSocket-Key: AAAAAAAAAAAAAAAAAAAAAA==\r\n\r\n"

/* Connects to the gateway, and says this much. */
static int client_saying(const char *words) {
    int64_t port = 0;
    cr_assert(slice_to_int(slice_of(strrchr(stack.url, ':') + 1), &port));
    struct sockaddr_in gateway = {AF_INET, htons((uint16_t)port), {htonl(INADDR_LOOPBACK)}};
    int fd = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);
    cr_assert(connect(fd, (struct sockaddr *)&gateway, sizeof gateway) == 0);
    cr_assert(write(fd, words, strlen(words)) == (ssize_t)strlen(words));
    return fd;
}

static bool has_news(int fd, int64_t within_ms) {
    return poll(&(struct pollfd){fd, POLLIN}, 1, (int)within_ms) > 0;
}

/* "" once the gateway has closed the connection. */
static const char *next_words(int fd) {
    cr_assert(has_news(fd, OUTLAST_MS), "the gateway neither answers nor hangs up");
    char *words = arena_alloc(&test_arena, 4 * KIB);
    return read(fd, words, 4 * KIB - 1) > 0 ? words : "";
}

static const char *last_words(int fd) {
    const char *all = "";
    for (const char *more; *(more = next_words(fd));) {
        all = fmt("%s%s", all, more);
    }
    close(fd);
    return all;
}

/* Closes without a word to the peer, as a machine that loses power does. It takes a capability. */
static bool vanish(int fd) {
    bool silently = setsockopt(fd, IPPROTO_TCP, TCP_REPAIR, &(int){1}, sizeof(int)) == 0;
    close(fd);
    return silently;
}

static const char *connections_to_app(const char *session) {
    return exec_ok(session,
                   "grep -c '^ *[0-9]*: 0100007F:0BB8 0100007F:.... 01' /proc/net/tcp || :");
}

SYSTEM_TEST(slow_clients, are_let_go_by_the_gateway_the_preview_proxy_and_the_broker) {
    stack_up(sites_start(NOTHING), NOTHING);
    api("PUT", "/v1/secrets/TOKEN",
        fmt("{\"value\": \"" SITE_TOKEN "\", \"hosts\": [\"api.site.test:%d\"]}", sites.secure));
    const char *id = session_new("{}");
    app_start(id, 3000, "127.0.0.1");
    const char *keyed = fmt("HTTP/1.1\r\n%s\r\n", key_header());
    const char *previewed = fmt("%s%s\r\n", keyed, preview_host(id, 3000));

    int silent = client_saying("");
    int idle = client_saying("GET /healthz HTTP/1.1\r\n\r\n");
    int body = client_saying(fmt("POST /v1/sessions %sContent-Length: 9\r\n\r\n{", keyed));
    int file = client_saying(
        fmt("PUT /v1/sessions/%s/files/content?path=a %sContent-Length: 9\r\n\r\nhalf", id, keyed));
    int uploader = client_saying(fmt("POST /echo %sContent-Length: 9\r\n\r\nhalf", previewed));
    int non_reader = client_saying(fmt("GET /flood %s\r\n", previewed));
    int vanisher = client_saying(fmt("GET / %s" UPGRADE, previewed));
    EXPECT_HAS(next_words(vanisher), "HTTP/1.1 101");
    if (!vanish(vanisher)) {
        cr_log_warn("no client can be made to vanish without CAP_NET_ADMIN, so it only closed");
    }
    const char *brokered = exec_start(
        id, fmt("python3 -c 'import socket, ssl; host = \"api.site.test\"\n"
                "def connect(): return socket.create_connection((host, %d))\n"
                "hello = connect(); hello.send(b\"\\x16\\3\\1\")\n"
                "head = ssl.create_default_context().wrap_socket(connect(), server_hostname=host)\n"
                "head.send(b\"GET / HTTP/1.1\\r\\n\"); print(head.recv(999), hello.recv(999))'",
                sites.secure));

    /* A byte now and then buys no more time. */
    int dribbler = client_saying("GET / HTTP/1.1\r\nX: ");
    for (Deadline deadline = deadline_in(OUTLAST_MS); !has_news(dribbler, SECOND_MS);) {
        cr_assert(deadline_left_ms(deadline) && write(dribbler, "x", 1) == 1);
        cr_expect_eq(preview_get(id, 3000, "/").status, 200);
    }
    EXPECT_HAS(last_words(dribbler), "HTTP/1.1 408");
    EXPECT_HAS(last_words(body), "the request is incomplete: timed out");
    EXPECT_HAS(last_words(file), "the request is incomplete: timed out");
    cr_expect(!slice_ends_with(slice_of(last_words(uploader)), S("\r\n0\r\n\r\n")));
    WAIT_UNTIL(json_int_at(preview_get(id, 3000, "/flooded").json, "open") == 0);
    close(non_reader);
    const char *told = json_text_at(run_result(brokered), "stdout");
    EXPECT_HAS(told, "HTTP/1.1 408");
    EXPECT_HAS(told, "timed out\\n' b''");
    EXPECT_TEXT(last_words(silent), "");
    EXPECT_HAS(last_words(idle), "HTTP/1.1 200");
    WAIT_UNTIL(text_equal(connections_to_app(id), "0"));
    EXPECT_TEXT(exec_ok(id, "ls"), "app.cjs");
}

SYSTEM_TEST(slow_clients, past_a_limit_are_refused_before_they_have_sent_it_all) {
    stack_up(NOTHING, NOTHING);
    const char *id = session_new("{}");
    const char *keyed = fmt("HTTP/1.1\r\n%s\r\n", key_header());
    const char *const cases[][3] = {
        {fmt("GET /%0*d", 33000, 0), "431", "over 32768 bytes"},
        {fmt("POST /v1/sessions %sContent-Length: 4194305\r\n\r\n", keyed), "413", "4194304"},
        {fmt("POST /v1/sessions %sTransfer-Encoding: chunked\r\n\r\nffffffff\r\n%0*d", keyed,
             4194305, 0),
         "413", "4194304"},
        {fmt("PUT /v1/sessions/%s/files/content?path=a %sContent-Length: 1073741825\r\n\r\n", id,
             keyed),
         "413", "1073741824"},
        {"POST /v1/sessions HTTP/1.1\r\nContent-Length: 9\r\n\r\n", "401", "key"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        const char *answer = last_words(client_saying(cases[i][0]));
        EXPECT_HAS(answer, fmt("HTTP/1.1 %s", cases[i][1]));
        EXPECT_HAS(answer, cases[i][2]);
    }

    /* A frame that says it has over 1 MiB, and has nothing. */
    int terminal = client_saying(fmt("GET /v1/sessions/%s/terminal %s" UPGRADE, id, keyed));
    EXPECT_HAS(next_words(terminal), "HTTP/1.1 101");
    cr_assert(write(terminal, "\x82\xFF\0\0\0\0\0\x10\0\1mask", 14) == 14);
    EXPECT_HAS(last_words(terminal), "\x88\x02\x03\xF1"); /* closed with 1009 */
}

/* Leaves a process room for only that many more descriptors. Returns the limit that it had. */
static struct rlimit starve(pid_t pid, int spare) {
    int limit = 0;
    for (struct stat unused; lstat(fmt("/proc/%d/fd/%d", pid, limit), &unused) == 0 || spare--;) {
        limit++;
    }
    struct rlimit before;
    cr_assert(prlimit(pid, RLIMIT_NOFILE, NULL, &before) == 0);
    cr_assert(prlimit(pid, RLIMIT_NOFILE, &(struct rlimit){limit, before.rlim_max}, NULL) == 0);
    return before;
}

static void relieve(pid_t pid, struct rlimit before) {
    cr_assert(prlimit(pid, RLIMIT_NOFILE, &before, NULL) == 0, "the service has died");
}

SYSTEM_TEST(slow_descriptors, a_crowd_uses_up_a_gateways_and_it_serves_again_once_they_leave) {
    stack_up(NOTHING, NOTHING);
    const char *id = session_new("{}");
    app_start(id, 3000, "127.0.0.1");
    const char *keyed = fmt("HTTP/1.1\r\nConnection: close\r\n%s\r\n", key_header());
    const char *const requests[] = {
        fmt("GET /v1/sessions %s\r\n", keyed),
        fmt("GET /v1/sessions/%s/files/content?path=app.cjs %s\r\n", id, keyed),
        fmt("GET /v1/sessions/%s/diff %s\r\n", id, keyed),
        fmt("GET / %s%s\r\n\r\n", keyed, preview_host(id, 3000)),
        fmt("GET /metrics %s\r\n", keyed),
    };
    pid_t gateway = stack_pid("gateway-1");
    struct rlimit before = starve(gateway, CROWD / 2);
    int crowd[CROWD];
    for (size_t i = 0; i < CROWD; i++) {
        crowd[i] = client_saying("");
    }
    WAIT_UNTIL(access(fmt("/proc/%d/fd/%s", gateway,
                          sh(fmt("awk '/open files/ { print $4 - 1 }' /proc/%d/limits", gateway))),
                      F_OK) == 0);
    /* Those who got in are answered, if only with an error. Each one's place is taken at once. */
    for (size_t i = 0; i < CROWD; i++) {
        const char *words = requests[i % COUNT_OF(requests)];
        cr_assert(write(crowd[i], words, strlen(words)) > 0);
        const char *answer = next_words(crowd[i]);
        cr_expect(strstr(answer, "HTTP/1.1 200") || strstr(answer, "HTTP/1.1 50"), "%s", answer);
        close(crowd[i]);
    }
    cr_expect_eq(preview_get(id, 3000, "/").status, 200);
    EXPECT_TEXT(exec_ok(id, "echo served"), "served");
    relieve(gateway, before);
}

static bool has_faltered(const char *session, const char *run) {
    return count_events(session, "step.retrying") ||
           json_is_string(json_at(api_get(fmt("/v1/runs/%s", run)), "finished_at"));
}

/* With each further descriptor, the service gets further before it runs out. */
static void run_turns_while_starving(const char *service, int spare_max) {
    stack_up(model_start(github_start(AS_APP, NOTHING)), NOTHING);
    pid_t pid = stack_pid(service);
    for (int spare = 0; spare <= spare_max; spare++) {
        const char *session = session_on_repo("pr");
        struct rlimit before = starve(pid, spare);
        const char *run = turn_start(session, "echo once >>log");
        /* A scheduler may be unable even to say that it is stuck. */
        Deadline shortage = deadline_in(SHORTAGE_MS);
        WAIT_UNTIL(has_faltered(session, run) || !deadline_left_ms(shortage));
        relieve(pid, before);
        json_t *ended = run_wait(run);
        cr_assert(text_equal(json_text_at(ended, "status"), "succeeded"), "with %d to spare: %s",
                  spare, dump(ended));
        EXPECT_TEXT(github_git(fmt("show %s:log", session_branch(session))), "once");
    }
    cr_expect(strstr(slurp(stack.up->log), "Too many open files") ||
                  *sql("SELECT 1 FROM events WHERE type = 'step.retrying' LIMIT 1"),
              "it never ran out");
    cr_expect_eq(stack_pid(service), pid);
}

SYSTEM_TEST(slow_descriptors, a_scheduler_without_any_only_delays_a_turn) {
    run_turns_while_starving("scheduler-1", 4);
}

SYSTEM_TEST(slow_descriptors, a_driver_without_any_only_delays_a_turn) {
    run_turns_while_starving("driver-1", 24);
}

SYSTEM_TEST(slow_descriptors, a_github_worker_without_any_only_delays_a_turn) {
    run_turns_while_starving("github-1", 16);
}
