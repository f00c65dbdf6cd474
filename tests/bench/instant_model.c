#include "tests/bench/instant_model.h"

#include "common/io/net.h"

#include <fcntl.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <pthread.h>
#include <string.h>
#include <unistd.h>

#define DONE DELTA("\"content\":\"Done\"") ENDING("stop")

typedef struct {
    InstantModel *model;
    int fd;
} Connection;

static void send_reply(int fd, const char *events) {
    dprintf(fd, HEAD "%zx\r\n%s\r\n0\r\n\r\n", strlen(events), events);
}

static bool read_request(FILE *input, Buf *body) {
    char line[1024];
    size_t length = 0;
    while (fgets(line, sizeof line, input)) {
        Slice value = slice_of(line);
        if (slice_take_prefix(&value, S("Content-Length: "))) {
            length = strtoul(value.data, NULL, 10);
        } else if (slice_is(value, "\r\n")) {
            buf_clear(body);
            buf_advance(body, fread(buf_reserve(body, length), 1, length, input));
            return body->len == length;
        }
    }
    return false;
}

static void *converse(void *arg) {
    static _Atomic double replied_ms; /* 0 unless a command is out */
    Connection connection = *(Connection *)arg;
    free(arg);
    InstantModel *model = connection.model;
    FILE *input = fdopen(connection.fd, "r");
    SCOPED(Buf) body = {0};
    while (read_request(input, &body)) {
        double arrived_ms = now_ms();
        if (!slice_contains(buf_slice(&body), S("\"tools\""))) {
            send_reply(connection.fd, DONE); /* a title */
            continue;
        }
        if (model->reply) {
            model->reply(connection.fd, buf_slice(&body));
            continue;
        }
        if (replied_ms && model->gap_count < INSTANT_CALLS_MAX) {
            model->gaps_ms[model->gap_count++] = arrived_ms - replied_ms;
        }
        replied_ms = 0;
        if (model->calls_left == 0) {
            send_reply(connection.fd, DONE);
            continue;
        }
        SCOPED(Arena) arena = {0};
        const char *reply =
            arena_printf(&arena, CALL("true") ENDING("tool_calls"), model->calls_left--);
        replied_ms = now_ms();
        send_reply(connection.fd, reply);
    }
    fclose(input);
    return NULL;
}

static void start_thread(void *(*main)(void *), void *arg) {
    pthread_t thread;
    REQUIRE(pthread_create(&thread, NULL, main, arg) == 0);
    pthread_detach(thread);
}

static void *accept_all(void *arg) {
    InstantModel *model = arg;
    for (int fd; (fd = accept4(model->listener, NULL, NULL, SOCK_CLOEXEC)) >= 0;) {
        setsockopt(fd, IPPROTO_TCP, TCP_NODELAY, &(int){1}, sizeof(int));
        Connection *connection = NEW(Connection);
        *connection = (Connection){model, fd};
        start_thread(converse, connection);
    }
    return NULL;
}

Strings instant_model_start(InstantModel *model) {
    Address address = {"127.0.0.1", 0};
    model->listener = tcp_listen(&address, IGNORE_ERROR);
    cr_assert(model->listener >= 0 && fcntl(model->listener, F_SETFL, 0) == 0);
    model->port = address.port;
    start_thread(accept_all, model);
    Strings env = {0};
    strings_extend(&test_arena, &env,
                   STRINGS("OUTBOARD_MODEL=openai/instant", "OPENAI_API_KEY=none",
                           fmt("OPENAI_BASE_URL=http://127.0.0.1:%d/v1", (int)address.port)));
    return env;
}
