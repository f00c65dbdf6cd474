#include "common/io/net.h"

#include "common/io/file.h"
#include "common/io/offload.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <netdb.h>
#include <netinet/tcp.h>
#include <stdio.h>
#include <string.h>
#include <sys/un.h>
#include <unistd.h>

#define ACCEPT_PAUSE_MS 50
#define PROBE_AFTER_S 60
#define PROBE_EVERY_S 10
#define PROBES_MAX 6
#define STREAM (SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC)

typedef struct addrinfo AddressList;
DEFINE_OWNED(AddressList, freeaddrinfo)

typedef struct {
    Address address;
    AddressList *found;
} Lookup;

bool address_parse(Slice text, Arena *arena, Address *out, Error *err) {
    const char *colon = text.len ? memrchr(text.data, ':', text.len) : NULL;
    Slice host = slice_head(text, colon ? (size_t)(colon - text.data) : 0);
    int64_t port = 0;
    if (host.len == 0 || !slice_to_int(slice_skip(text, host.len + 1), &port) || port < 0 ||
        port > UINT16_MAX) {
        return fail(err, ERR_INVALID, "\"%.*s\" is not HOST:PORT, such as 127.0.0.1:8080",
                    SLICE_ARG(text));
    }
    if (slice_take_prefix(&host, S("["))) {
        slice_take_suffix(&host, S("]"));
    }
    *out = (Address){arena_text(arena, host), port};
    return true;
}

const char *address_format(Address address, Arena *arena) {
    return strchr(address.host, ':')
               ? arena_printf(arena, "[%s]:%" PRId64, address.host, address.port)
               : arena_printf(arena, "%s:%" PRId64, address.host, address.port);
}

static bool look_up(void *arg, Error *err) {
    Lookup *lookup = arg;
    AddressList hints = {.ai_socktype = SOCK_STREAM, .ai_flags = AI_NUMERICSERV};
    int status = getaddrinfo(lookup->address.host, SLICE_INT(lookup->address.port).data, &hints,
                             &lookup->found);
    return status == 0 || fail_transient(err, ERR_UNAVAILABLE, "cannot resolve %s: %s",
                                         lookup->address.host, gai_strerror(status));
}

/* Sandboxes choose names, so look-ups that hang must leave threads for the disk. */
static AddressList *resolve(Address address, Error *err) {
    static size_t under_way;
    static Cond answered;
    while (under_way >= OFFLOAD_THREADS_MAX / 2) {
        if (!cond_wait(&answered, NO_DEADLINE, err)) {
            return NULL;
        }
    }
    Lookup lookup = {.address = address};
    under_way++;
    bool found = offload(look_up, &lookup, err);
    under_way--;
    cond_wake_all(&answered);
    return found ? lookup.found : NULL;
}

static void enable(int fd, int level, int option) {
    setsockopt(fd, level, option, &(int){1}, sizeof(int));
}

/* Left to itself, the kernel would take over two hours to notice that a peer has vanished. */
static void tune(int fd) {
    enable(fd, IPPROTO_TCP, TCP_NODELAY);
    enable(fd, SOL_SOCKET, SO_KEEPALIVE);
    setsockopt(fd, IPPROTO_TCP, TCP_KEEPIDLE, &(int){PROBE_AFTER_S}, sizeof(int));
    setsockopt(fd, IPPROTO_TCP, TCP_KEEPINTVL, &(int){PROBE_EVERY_S}, sizeof(int));
    setsockopt(fd, IPPROTO_TCP, TCP_KEEPCNT, &(int){PROBES_MAX}, sizeof(int));
}

void tcp_limit_unsent(Socket *socket, int bytes) {
    setsockopt(socket_fd(socket), IPPROTO_TCP, TCP_NOTSENT_LOWAT, &bytes, sizeof bytes);
}

static Socket *connect_to(const AddressList *target, Deadline deadline, Error *err) {
    int fd = socket(target->ai_family, STREAM, 0);
    if (fd < 0) {
        fail_errno(err, "cannot make a socket");
        return NULL;
    }
    tune(fd);
    int cause = connect(fd, target->ai_addr, target->ai_addrlen) == 0 ? 0 : errno;
    OWNED(Socket) connection = socket_adopt(fd);
    if (cause == EINPROGRESS) {
        if (!socket_wait_writable(connection, deadline, err)) {
            return NULL;
        }
        getsockopt(fd, SOL_SOCKET, SO_ERROR, &cause, &(socklen_t){sizeof cause});
    }
    if (cause) {
        fail_transient(err, ERR_UNAVAILABLE, "%s", strerrordesc_np(cause));
        return NULL;
    }
    return STEAL(connection);
}

Socket *tcp_connect(Address address, Deadline deadline, Error *err) {
    OWNED(AddressList) targets = resolve(address, err);
    for (const AddressList *target = targets; target; target = target->ai_next) {
        Socket *connection = connect_to(target, deadline, err);
        if (connection) {
            return connection;
        }
    }
    return error_wrap_null(err, "cannot connect to %s:%" PRId64, address.host, address.port);
}

Socket *loopback_connect(int64_t port, Deadline deadline, Error *err) {
    struct sockaddr_in v4 = {AF_INET, htons((uint16_t)port), {htonl(INADDR_LOOPBACK)}};
    struct sockaddr_in6 v6 = {AF_INET6, v4.sin_port, .sin6_addr = IN6ADDR_LOOPBACK_INIT};
    AddressList targets[] = {
        {.ai_family = AF_INET, .ai_addr = (struct sockaddr *)&v4, .ai_addrlen = sizeof v4},
        {.ai_family = AF_INET6, .ai_addr = (struct sockaddr *)&v6, .ai_addrlen = sizeof v6},
    };
    Socket *connection = connect_to(&targets[0], deadline, err);
    return connection ? connection : connect_to(&targets[1], deadline, IGNORE_ERROR);
}

static const char *numeric_host(const struct sockaddr_in6 *address, Arena *arena) {
    char host[NI_MAXHOST] = "";
    getnameinfo((const struct sockaddr *)address, sizeof *address, host, sizeof host, NULL, 0,
                NI_NUMERICHOST);
    Slice text = slice_of(host);
    slice_take_prefix(&text, S("::ffff:")); /* An IPv6 socket sees IPv4 so. */
    return arena_text(arena, text);
}

const char *local_host_toward(Address peer, Arena *arena, Error *err) {
    OWNED(AddressList) targets = resolve(peer, err);
    for (const AddressList *target = targets; target; target = target->ai_next) {
        SCOPED(Fd) fd = socket(target->ai_family, SOCK_DGRAM | SOCK_CLOEXEC, 0);
        struct sockaddr_in6 local = {0};
        if (fd >= 0 && connect(fd, target->ai_addr, target->ai_addrlen) == 0 &&
            getsockname(fd, (struct sockaddr *)&local, &(socklen_t){sizeof local}) == 0) {
            return numeric_host(&local, arena);
        }
        fail_errno(err, "there is no route to %s", peer.host);
    }
    return NULL;
}

const char *peer_host(const Socket *socket, Arena *arena) {
    struct sockaddr_in6 peer = {0};
    getpeername(socket_fd(socket), (struct sockaddr *)&peer, &(socklen_t){sizeof peer});
    return numeric_host(&peer, arena);
}

int tcp_listen(Address *address, Error *err) {
    OWNED(AddressList) local = resolve(*address, err);
    if (!local) {
        return -1;
    }
    SCOPED(Fd) fd = socket(local->ai_family, STREAM, 0);
    enable(fd, SOL_SOCKET, SO_REUSEADDR);
    tune(fd);                        /* Accepted sockets inherit this. */
    struct sockaddr_in6 bound = {0}; /* IPv4 keeps its port in the same place. */
    if (fd < 0 || bind(fd, local->ai_addr, local->ai_addrlen) != 0 || listen(fd, SOMAXCONN) != 0 ||
        getsockname(fd, (struct sockaddr *)&bound, &(socklen_t){sizeof bound}) != 0) {
        fail_errno(err, "cannot listen on %s:%" PRId64, address->host, address->port);
        return -1;
    }
    address->port = ntohs(bound.sin6_port);
    return fd_steal(&fd);
}

/* A socket's path holds 107 bytes, so the folder is named by its descriptor. */
static struct sockaddr_un unix_address(int folder, const char *name) {
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    snprintf(address.sun_path, sizeof address.sun_path, "/proc/self/fd/%d/%s", folder, name);
    return address;
}

Socket *unix_connect(const char *folder, const char *name, Error *err) {
    SCOPED(Fd) parent = open(folder, O_PATH | O_CLOEXEC);
    SCOPED(Fd) fd = parent < 0 ? -1 : socket(AF_UNIX, STREAM, 0);
    struct sockaddr_un address = unix_address(parent, name);
    if (fd < 0 || connect(fd, (struct sockaddr *)&address, sizeof address) != 0) {
        fail_errno(err, "cannot connect to %s/%s", folder, name);
        return NULL;
    }
    return socket_adopt(fd_steal(&fd));
}

int unix_listen(const char *folder, const char *name, Error *err) {
    SCOPED(Fd) parent = open(folder, O_PATH | O_CLOEXEC);
    SCOPED(Fd) fd = parent < 0 ? -1 : socket(AF_UNIX, STREAM, 0);
    struct sockaddr_un address = unix_address(parent, name);
    if (fd < 0 || (unlinkat(parent, name, 0) != 0 && errno != ENOENT) ||
        bind(fd, (struct sockaddr *)&address, sizeof address) != 0 ||
        fchmodat(parent, name, 0600, 0) != 0 || listen(fd, SOMAXCONN) != 0) {
        fail_errno(err, "cannot listen on %s/%s", folder, name);
        return -1;
    }
    return fd_steal(&fd);
}

Socket *net_accept(Socket *listener) {
    while (socket_wait_readable(listener, NO_DEADLINE, IGNORE_ERROR)) {
        int fd = accept4(socket_fd(listener), NULL, NULL, SOCK_NONBLOCK | SOCK_CLOEXEC);
        if (fd >= 0) {
            return socket_adopt(fd);
        }
        if (errno == EMFILE || errno == ENFILE || errno == ENOMEM || errno == ENOBUFS) {
            fiber_sleep(ACCEPT_PAUSE_MS, IGNORE_ERROR);
        }
    }
    return NULL;
}
