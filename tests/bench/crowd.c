#include "tests/bench/crowd.h"

#include "tests/system/support/history.h"

#include <inttypes.h>
#include <netinet/in.h>
#include <string.h>
#include <sys/resource.h>
#include <unistd.h>

#define STREAMS_METRIC "\noutboard_event_streams "

const char *sleeper_new(int turns) {
    const char *session = session_new("{}");
    for (int i = 0; i < turns; i++) {
        run_result(message_send(session, "Go on"));
    }
    run_result(session_do(session, "hibernate", "{}"));
    WAIT_UNTIL(text_equal(sql("SELECT count(*) FROM runs WHERE finished_at IS NULL"), "0"));
    return session;
}

int watcher_connect(const char *session, int64_t after) {
    uint16_t port = (uint16_t)strtol(strrchr(stack.url, ':') + 1, NULL, 10);
    struct sockaddr_in gateway = {AF_INET, htons(port), {htonl(INADDR_LOOPBACK)}};
    int fd = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);
    cr_assert(connect(fd, (struct sockaddr *)&gateway, sizeof gateway) == 0, "%m");
    dprintf(fd,
            "GET /v1/sessions/%s/events?after=%" PRId64 " HTTP/1.1\r\nHost: gateway\r\n"
            "Authorization: Bearer %s\r\n\r\n",
            session, after, stack.token);
    return fd;
}

void watchers_connect(int count, int64_t last_seq) {
    struct rlimit limit;
    getrlimit(RLIMIT_NOFILE, &limit);
    limit.rlim_cur = limit.rlim_max;
    cr_assert(setrlimit(RLIMIT_NOFILE, &limit) == 0 && limit.rlim_max > (rlim_t)count + 2000,
              "`ulimit -Hn` is too low");
    int *sockets = arena_alloc(&test_arena, (size_t)count * sizeof(int));
    double began_ms = now_ms();
    for (int i = 0; i < count; i++) {
        sockets[i] = watcher_connect(history_session(i + 1), last_seq);
    }
    int refused = 0;
    for (int i = 0; i < count; i++) {
        char head[KIB] = "";
        refused += read(sockets[i], head, sizeof head - 1) < 0 || !strstr(head, " 200 OK");
    }
    printf("%d watchers connected at once in %.1f s\n", count, (now_ms() - began_ms) / 1000);
    cr_assert(refused == 0, "%d were refused", refused);
}

int watchers_counted(void) {
    const char *line = strstr(api("GET", "/metrics", NULL).body.data, STREAMS_METRIC);
    cr_assert(line);
    return (int)strtol(line + strlen(STREAMS_METRIC), NULL, 10);
}

void tokens_watch(const char *session, Samples *ages) {
    int64_t last_seq = json_int_at(api_get(fmt("/v1/sessions/%s", session)), "last_seq");
    EventStream *stream = stream_open(session, last_seq);
    const char *run = message_send(session, "Talk");
    for (int seen = 0; seen < talker.tokens;) {
        const char *text = json_text_at(stream_until(stream, "message.delta"), "data.text");
        double age_ms = token_age_ms(text);
        if (age_ms >= 0) {
            sample_add(ages, age_ms);
            seen++;
        }
    }
    stream_close(stream);
    run_result(run);
}
