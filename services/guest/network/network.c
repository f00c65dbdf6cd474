#include "services/guest/network/network.h"

#include "proto/messages/stream.h"
#include "services/guest/network/divert.h"
#include "services/guest/network/layout.h"
#include "services/guest/network/names.h"

#include <fcntl.h>
#include <netinet/in.h>

/* A connection waits this long for a restarting driver, or for its turn among the streams. */
#define PATIENCE_MS MINUTE_MS
#define RETRY_MS 20
#define WAITING_MAX 128
#define QUERY_MAX_BYTES 512

struct Network {
    Guest *guest;
    Socket *ends[WIRE_END_COUNT];
    Names names;
    FiberGroup listeners;
    FiberGroup waiting;
};

typedef struct {
    Network *network;
    Socket *socket;
} AcceptedSocket;

static AcceptedSocket take_accepted(void *arg) {
    AcceptedSocket accepted = *(AcceptedSocket *)arg;
    free(arg);
    return accepted;
}

static void spawn_for_socket(FiberGroup *group, FiberMain *main, AcceptedSocket accepted) {
    AcceptedSocket *copy = NEW(AcceptedSocket);
    *copy = accepted;
    group_spawn(group, main, copy);
}

/* Returns false for a connection that was meant for the sandbox itself. */
static bool find_target(const AcceptedSocket *accepted, Arena *arena, StreamRequest *out) {
    struct sockaddr_in near = {0};
    struct sockaddr_in far = {0};
    getsockname(socket_fd(accepted->socket), (struct sockaddr *)&near, &(socklen_t){sizeof near});
    getpeername(socket_fd(accepted->socket), (struct sockaddr *)&far, &(socklen_t){sizeof far});
    bool diverted = ntohs(near.sin_port) == DIVERTED_PORT;
    uint32_t address = ntohl(diverted ? far.sin_addr.s_addr : near.sin_addr.s_addr);
    *out = (StreamRequest){
        STREAM_OUTWARD,
        diverted ? ntohl(near.sin_addr.s_addr) & ~NETWORK_MASK : ntohs(near.sin_port),
        .host = names_host(&accepted->network->names, address, arena),
    };
    return address && address != OWN_ADDRESS && address >> IN_CLASSA_NSHIFT != IN_LOOPBACKNET;
}

static bool hand_over(const AcceptedSocket *accepted, Slice request, Deadline deadline) {
    Mux *mux = accepted->network->guest->mux;
    int copy = mux ? fcntl(socket_fd(accepted->socket), F_DUPFD_CLOEXEC, 0) : -1;
    return copy >= 0 && mux_join(mux, request, socket_adopt(copy), deadline, IGNORE_ERROR);
}

static void pass_on(void *arg) {
    AcceptedSocket accepted = take_accepted(arg);
    OWNED(Socket) socket = accepted.socket;
    SCOPED(Arena) arena = {0};
    StreamRequest target;
    if (!find_target(&accepted, &arena, &target)) {
        return;
    }
    Slice request = wire_encode_in(&arena, &WIRE_STREAM_REQUEST, &target);
    Deadline deadline = deadline_in(PATIENCE_MS);
    while (!hand_over(&accepted, request, deadline) && deadline_left_ms(deadline) &&
           fiber_sleep(RETRY_MS, IGNORE_ERROR)) {
    }
}

static void keep_accepting(void *arg) {
    AcceptedSocket listener = take_accepted(arg);
    FiberGroup *waiting = &listener.network->waiting;
    for (Socket *socket; (socket = net_accept(listener.socket));) {
        spawn_for_socket(waiting, pass_on, (AcceptedSocket){listener.network, socket});
        while (waiting->members.count >= WAITING_MAX &&
               cond_wait(&waiting->changed, NO_DEADLINE, IGNORE_ERROR)) {
        }
    }
}

static void on_packets(void *socket) {
    divert_waiting(socket_fd(socket));
}

static void on_query(void *arg) {
    Network *network = arg;
    int fd = socket_fd(network->ends[WIRE_END_DNS]);
    char query[QUERY_MAX_BYTES];
    struct sockaddr asker;
    socklen_t size = sizeof asker;
    ssize_t len = recvfrom(fd, query, sizeof query, 0, &asker, &size);
    SCOPED(Buf) reply = {0};
    if (len > 0 && names_answer(&network->names, (Slice){query, (size_t)len}, &reply)) {
        sendto(fd, reply.data, reply.len, 0, &asker, size);
    }
}

Network *network_start(Guest *guest, const int ends[WIRE_END_COUNT]) {
    Network *network = NEW(Network);
    network->guest = guest;
    for (int end = 0; end < WIRE_END_COUNT; end++) {
        Socket *socket = network->ends[end] = socket_adopt(ends[end]);
        if (end == WIRE_END_PACKETS) {
            socket_on_readable(socket, on_packets, socket);
        } else if (end == WIRE_END_DNS) {
            socket_on_readable(socket, on_query, network);
        } else {
            spawn_for_socket(&network->listeners, keep_accepting,
                             (AcceptedSocket){network, socket});
        }
    }
    return network;
}

void network_stop(Network *network) {
    group_stop(&network->listeners);
    group_stop(&network->waiting);
    for (int end = 0; end < WIRE_END_COUNT; end++) {
        socket_close(network->ends[end]);
    }
    names_free(&network->names);
    free(network);
}
