#include "common/io/resolve.h"

#include <netdb.h>
#include <pthread.h>
#include <stdatomic.h>
#include <sys/socket.h>
#include <unistd.h>

#define THREADS_MAX 512
#define ADDRESSES_MAX 16

/* The thread's own. It answers with one line for each address. */
typedef struct {
    int fd;
    char host[HOST_MAX_BYTES + 2];
} HostLookup;

static atomic_int thread_count;

static void finish(HostLookup *lookup) {
    close(lookup->fd);
    free(lookup);
    thread_count--;
}

static void *answer(void *arg) {
    HostLookup *lookup = arg;
    struct addrinfo *found = NULL;
    if (getaddrinfo(lookup->host, NULL, &(struct addrinfo){.ai_socktype = SOCK_STREAM}, &found) ==
        0) {
        int count = 0;
        for (const struct addrinfo *at = found; at && count++ < ADDRESSES_MAX; at = at->ai_next) {
            char line[NI_MAXHOST + 1] = "";
            getnameinfo(at->ai_addr, at->ai_addrlen, line, NI_MAXHOST, NULL, 0, NI_NUMERICHOST);
            size_t len = strlen(line);
            line[len] = '\n';
            send(lookup->fd, line, len + 1, MSG_NOSIGNAL);
        }
        freeaddrinfo(found);
    }
    finish(lookup);
    return NULL;
}

static Socket *ask(const char *host, Error *err) {
    int ends[2];
    if (thread_count >= THREADS_MAX ||
        socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) != 0) {
        fail_transient(err, ERR_UNAVAILABLE, "too many names are being looked up");
        return NULL;
    }
    HostLookup *lookup = NEW(HostLookup);
    lookup->fd = ends[1];
    snprintf(lookup->host, sizeof lookup->host, "%s", host);
    thread_count++;
    pthread_t thread;
    if (pthread_create(&thread, NULL, answer, lookup) == 0) {
        pthread_detach(thread);
    } else {
        finish(lookup);
    }
    return socket_adopt(ends[0]);
}

bool resolve_host(const char *host, Deadline deadline, Arena *arena, Ips *out, Error *err) {
    OWNED(Socket) socket = ask(host, err);
    SCOPED(Buf) lines = {0};
    while (socket && socket_read(socket, &lines, deadline, err)) {
    }
    if (!error_is(err, ERR_CLOSED)) {
        return error_wrap(err, "cannot resolve %s", host);
    }
    Ips ips = {0};
    for (Slice rest = buf_slice(&lines); rest.len;) {
        Ip ip;
        if (ip_parse(slice_split(&rest, '\n'), &ip)) {
            *ARRAY_PUSH(arena, &ips) = ip;
        }
    }
    if (!ips.count) {
        return fail_transient(err, ERR_NOT_FOUND, "cannot resolve %s", host);
    }
    *out = ips;
    return true;
}
