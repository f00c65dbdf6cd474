#include "services/guest/network/wiring.h"

#include "common/io/file.h"
#include "proto/messages/guest.h"
#include "services/guest/network/layout.h"

#include <errno.h>
#include <fcntl.h>
#include <grp.h>
#include <linux/filter.h>
#include <linux/nsfs.h>
#include <net/if.h>
#include <net/route.h>
#include <netinet/ip.h>
#include <netinet/tcp.h>
#include <sched.h>
#include <sys/ioctl.h>
#include <unistd.h>

/* Small enough that a connection's packets in flight fit in the raw socket. */
#define DIVERTED_BUFFER_BYTES (64 * KIB)
#define PACKETS_BUFFER_BYTES (4 * MIB)

typedef union {
    struct cmsghdr header;
    char room[CMSG_SPACE(WIRE_END_COUNT * sizeof(int))];
} Rights;

static bool send_fds(const int *fds, size_t count) {
    Rights rights = {.room = {0}};
    rights.header = (struct cmsghdr){CMSG_LEN(count * sizeof(int)), SOL_SOCKET, SCM_RIGHTS};
    memcpy(CMSG_DATA(&rights.header), fds, count * sizeof(int));
    struct msghdr message = {.msg_iov = &(struct iovec){&(char){0}, 1},
                             .msg_iovlen = 1,
                             .msg_control = &rights,
                             .msg_controllen = CMSG_SPACE(count * sizeof(int))};
    return sendmsg(GUEST_WIRING_FD, &message, MSG_NOSIGNAL) == 1;
}

static bool receive_fds(int *fds, size_t count) {
    Rights rights = {.room = {0}};
    struct msghdr message = {.msg_iov = &(struct iovec){&(char){0}, 1},
                             .msg_iovlen = 1,
                             .msg_control = &rights,
                             .msg_controllen = sizeof rights};
    if (recvmsg(GUEST_WIRING_FD, &message, MSG_CMSG_CLOEXEC) != 1 ||
        rights.header.cmsg_len != CMSG_LEN(count * sizeof(int))) {
        return false;
    }
    memcpy(fds, CMSG_DATA(&rights.header), count * sizeof(int));
    return true;
}

bool wiring_obtain(int ends[WIRE_END_COUNT]) {
    SCOPED(Fd) namespace = open("/proc/self/ns/net", O_RDONLY | O_CLOEXEC);
    bool wired = namespace >= 0 && send_fds(&namespace, 1) && receive_fds(ends, WIRE_END_COUNT);
    close(GUEST_WIRING_FD);
    return wired;
}

/* Whoever made a user namespace has every privilege in it. */
static bool enter(int namespace, int64_t account) {
    if (account &&
        (setgroups(0, NULL) != 0 || setgid((gid_t)account) != 0 || setuid((uid_t)account) != 0)) {
        return false;
    }
    SCOPED(Fd) owner = ioctl(namespace, NS_GET_USERNS);
    return owner >= 0 && setns(owner, CLONE_NEWUSER) == 0 && setns(namespace, CLONE_NEWNET) == 0;
}

static struct sockaddr address_of(uint32_t ip, uint16_t port) {
    struct sockaddr_in address = {AF_INET, htons(port), {htonl(ip)}};
    struct sockaddr any;
    memcpy(&any, &address, sizeof any);
    return any;
}

static bool route_inward(void) {
    SCOPED(Fd) fd = socket(AF_INET, SOCK_DGRAM, 0);
    struct ifreq own = {.ifr_name = "lo:1", .ifr_addr = address_of(OWN_ADDRESS, 0)};
    struct ifreq alone = {.ifr_name = "lo:1", .ifr_netmask = address_of(UINT32_MAX, 0)};
    char device[] = "lo";
    struct rtentry route = {.rt_dst = address_of(0, 0),
                            .rt_genmask = address_of(0, 0),
                            .rt_flags = RTF_UP,
                            .rt_dev = device};
    return fd >= 0 && ioctl(fd, SIOCSIFADDR, &own) == 0 && ioctl(fd, SIOCSIFNETMASK, &alone) == 0 &&
           ioctl(fd, SIOCADDRT, &route) == 0;
}

static bool set(int fd, int level, int option, int value) {
    return setsockopt(fd, level, option, &value, sizeof value) == 0;
}

static bool bind_to(int fd, uint32_t ip, uint16_t port) {
    struct sockaddr address = address_of(ip, port);
    return bind(fd, &address, sizeof address) == 0;
}

/* Being transparent lets one answer from an address that is not ours. */
static bool listen_everywhere(int *fd, uint16_t port) {
    *fd = socket(AF_INET, SOCK_STREAM, 0);
    bool ready = port == DIVERTED_PORT ? set(*fd, SOL_SOCKET, SO_SNDBUF, DIVERTED_BUFFER_BYTES) &&
                                             set(*fd, SOL_SOCKET, SO_RCVBUF, DIVERTED_BUFFER_BYTES)
                                       : set(*fd, IPPROTO_IP, IP_TRANSPARENT, 1);
    return ready && set(*fd, IPPROTO_TCP, TCP_NODELAY, 1) && bind_to(*fd, INADDR_ANY, port) &&
           listen(*fd, SOMAXCONN) == 0;
}

/* Keeps a packet unless it is for the sandbox itself, or for a port that has its own listener. */
static bool tap_packets(int *fd) {
    struct sock_filter program[] = {
        BPF_STMT(BPF_LD | BPF_B | BPF_ABS, offsetof(struct iphdr, daddr)),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, IN_LOOPBACKNET, 7, 0),
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct iphdr, daddr)),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, OWN_ADDRESS, 5, 0),
        BPF_STMT(BPF_LDX | BPF_B | BPF_MSH, 0),
        BPF_STMT(BPF_LD | BPF_H | BPF_IND, offsetof(struct tcphdr, dest)),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, HTTP_PORT, 2, 0),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, HTTPS_PORT, 1, 0),
        BPF_STMT(BPF_RET | BPF_K, IP_MAXPACKET),
        BPF_STMT(BPF_RET | BPF_K, 0),
    };
    struct sock_fprog filter = {COUNT_OF(program), program};
    *fd = socket(AF_INET, SOCK_RAW, IPPROTO_TCP);
    return *fd >= 0 && set(*fd, IPPROTO_IP, IP_HDRINCL, 1) &&
           set(*fd, SOL_SOCKET, SO_RCVBUF, PACKETS_BUFFER_BYTES) &&
           set(*fd, SOL_SOCKET, SO_SNDBUF, PACKETS_BUFFER_BYTES) &&
           setsockopt(*fd, SOL_SOCKET, SO_ATTACH_FILTER, &filter, sizeof filter) == 0;
}

static bool open_ends(int ends[WIRE_END_COUNT]) {
    ends[WIRE_END_DNS] = socket(AF_INET, SOCK_DGRAM, 0);
    return bind_to(ends[WIRE_END_DNS], INADDR_LOOPBACK, DNS_PORT) &&
           listen_everywhere(&ends[WIRE_END_HTTP], HTTP_PORT) &&
           listen_everywhere(&ends[WIRE_END_HTTPS], HTTPS_PORT) &&
           listen_everywhere(&ends[WIRE_END_DIVERTED], DIVERTED_PORT) &&
           tap_packets(&ends[WIRE_END_PACKETS]);
}

int wiring_provide(int64_t account) {
    int namespace = -1;
    int ends[WIRE_END_COUNT];
    if (!receive_fds(&namespace, 1)) {
        return EXIT_FAILURE; /* The sandbox did not start, and says why itself. */
    }
    const char *failed = !enter(namespace, account)        ? "enter its namespace"
                         : !route_inward()                 ? "add its route"
                         : !open_ends(ends)                ? "open its sockets"
                         : !send_fds(ends, WIRE_END_COUNT) ? "hand over its sockets"
                                                           : NULL;
    if (failed) {
        dprintf(STDERR_FILENO, GUEST_UNWIRED "cannot %s: %s\n", failed, strerrordesc_np(errno));
    }
    return failed ? EXIT_FAILURE : EXIT_SUCCESS;
}
