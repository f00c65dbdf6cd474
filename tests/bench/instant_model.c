#include "tests/bench/instant_model.h"

#include "common/io/net.h"

#include <fcntl.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <pthread.h>
#include <stdatomic.h>
#include <string.h>
#include <unistd.h>

typedef struct {
    InstantModel *model;
    int fd;
} Connection;

void instant_reply(int fd, const char *events) {
    dprintf(fd, HEAD "%zx\r\n%s\r\n0\r\n\r\n", strlen(events), events);
}

void instant_call(int fd, const char *tool, const char *arguments) {
    static atomic_int calls;
    SCOPED(Buf) quoted = {0};
    SCOPED(Buf) events = {0};
    json_quote(&quoted, slice_of(arguments));
    buf_printf(&events,
               DELTA("\"tool_calls\":[{\"index\":0,\"id\":\"call_%d\",\"function\":"
                     "{\"name\":\"%s\",\"arguments\":%s}}]") ENDING("tool_calls"),
               ++calls, tool, buf_text(&quoted));
    instant_reply(fd, buf_text(&events));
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
    Connection connection = *(Connection *)arg;
    free(arg);
    FILE *input = fdopen(connection.fd, "r");
    SCOPED(Buf) body = {0};
    while (read_request(input, &body)) {
        if (slice_contains(buf_slice(&body), S("\"tools\""))) {
            connection.model->reply(connection.fd, buf_slice(&body));
        } else {
            instant_reply(connection.fd, DONE); /* a title */
        }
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

int instant_model_dial(const InstantModel *model) {
    struct sockaddr_in peer = {AF_INET, htons((uint16_t)model->port), {htonl(INADDR_LOOPBACK)}};
    int fd = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);
    cr_assert(connect(fd, (struct sockaddr *)&peer, sizeof peer) == 0);
    return fd;
}
