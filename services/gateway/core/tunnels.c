#include "services/gateway/core/tunnels.h"

#include "common/base/log.h"
#include "common/base/map.h"
#include "common/metrics/metrics.h"
#include "services/shared/tunnel.h"

#include <limits.h>
#include <unistd.h>

#define CONNECTIONS_MAX 1024
#define DIAL_WAIT_MS (10 * SECOND_MS)
#define OPEN_MS MINUTE_MS

static Metric tunnels_up = {METRIC_GAUGE, "outboard_tunnels", "Drivers that have a tunnel here."};

struct Tunnels {
    const char *name;
    const char *address;
    Digest key;
    Socket *listener;
    Map by_driver; /* Its values are DriverTunnels. */
    Cond arrived;
    FiberGroup fibers;
    Arena arena;
};

typedef struct {
    Tunnels *tunnels;
    Tunnel tunnel;
    Fiber *fiber;
} DriverTunnel;

static void keep_listed(DriverTunnel *dialled) {
    Tunnels *tunnels = dialled->tunnels;
    const char *driver = buf_text(&dialled->tunnel.peer);
    DriverTunnel *earlier = map_get(&tunnels->by_driver, driver);
    if (earlier) {
        fiber_cancel(earlier->fiber);
        map_remove(&tunnels->by_driver, driver);
    }
    map_put(&tunnels->by_driver, driver, dialled);
    metric_set(&tunnels_up, NO_LABELS, (double)tunnels->by_driver.count);
    cond_wake_all(&tunnels->arrived);
    tunnel_run(&dialled->tunnel, IGNORE_ERROR);
    if (map_get(&tunnels->by_driver, driver) == dialled) {
        map_remove(&tunnels->by_driver, driver);
    }
    metric_set(&tunnels_up, NO_LABELS, (double)tunnels->by_driver.count);
}

static void greet_driver(void *arg) {
    DriverTunnel *dialled = arg;
    Error err;
    if (tunnel_greet(&dialled->tunnel, &dialled->tunnels->key, dialled->tunnels->name, &err)) {
        keep_listed(dialled);
    } else {
        log_debug("a tunnel was refused: %s", err.message);
    }
    tunnel_free(&dialled->tunnel);
    free(dialled);
}

static void accept_drivers(void *arg) {
    Tunnels *tunnels = arg;
    for (Socket *socket; (socket = net_accept(tunnels->listener));) {
        DriverTunnel *dialled = NEW(DriverTunnel);
        *dialled = (DriverTunnel){tunnels, {socket}};
        dialled->fiber = group_spawn(&tunnels->fibers, greet_driver, dialled);
        while (tunnels->fibers.members.count > CONNECTIONS_MAX &&
               cond_wait(&tunnels->fibers.changed, NO_DEADLINE, IGNORE_ERROR)) {
        }
    }
}

/* Drivers reach Redis, so they most likely reach the address from which this process does. */
static const char *guess_address(Address bound, Address redis, Arena *arena) {
    if (!text_equal(bound.host, "0.0.0.0") && !text_equal(bound.host, "::")) {
        return address_format(bound, arena);
    }
    char own_name[HOST_NAME_MAX + 1] = "";
    gethostname(own_name, sizeof own_name);
    const char *host = local_host_toward(redis, arena, IGNORE_ERROR);
    bool beside_redis = slice_starts_with(slice_of(host), S("127.")) || text_equal(host, "::1");
    return address_format((Address){beside_redis ? "" : host ? host : own_name, bound.port}, arena);
}

Tunnels *tunnels_start(const Settings *settings, const char *own_name, const char *http_host,
                       Address redis, Error *err) {
    OWNED(Tunnels) tunnels = NEW(Tunnels);
    Arena *arena = &tunnels->arena;
    tunnels->name = own_name;
    metric_set(&tunnels_up, NO_LABELS, 0);
    if (!*settings->tunnel_key) {
        log_info("previews, terminals and file transfers are off: OUTBOARD_TUNNEL_KEY is not set");
        return STEAL(tunnels);
    }
    Address bound = {http_host, 0};
    const char *told = settings->tunnel_address;
    int fd = -1;
    if (!tunnel_key_parse(settings, &tunnels->key, err)) {
        return NULL;
    }
    if (*told && !address_parse(slice_of(told), arena, &(Address){0}, err)) {
        return error_wrap_null(err, "OUTBOARD_TUNNEL_ADDRESS");
    }
    if ((*settings->tunnel_listen &&
         !address_parse(slice_of(settings->tunnel_listen), arena, &bound, err)) ||
        (fd = tcp_listen(&bound, err)) < 0) {
        return error_wrap_null(err, "OUTBOARD_TUNNEL_LISTEN");
    }
    tunnels->listener = socket_adopt(fd);
    tunnels->address = *told ? told : guess_address(bound, redis, arena);
    group_spawn(&tunnels->fibers, accept_drivers, tunnels);
    return STEAL(tunnels);
}

void tunnels_stop(Tunnels *tunnels) {
    group_stop(&tunnels->fibers);
    socket_close(tunnels->listener);
    map_free(&tunnels->by_driver);
    arena_free(&tunnels->arena);
    free(tunnels);
}

const char *tunnels_address(const Tunnels *tunnels) {
    return tunnels->address;
}

bool tunnels_check_enabled(const Tunnels *tunnels, Error *err) {
    if (!tunnels->listener) {
        return fail(
            err, ERR_UNSUPPORTED,
            "this needs OUTBOARD_TUNNEL_KEY, set to the same 32 random bytes on every gateway "
            "and driver");
    }
    return true;
}

bool tunnels_await(Tunnels *tunnels, const char *driver, Deadline deadline) {
    while (!map_get(&tunnels->by_driver, driver)) {
        if (!cond_wait(&tunnels->arrived, deadline, IGNORE_ERROR)) {
            return false;
        }
    }
    return true;
}

Socket *tunnels_open(Tunnels *tunnels, const char *driver, const StreamRequest *request,
                     Error *err) {
    if (!tunnels_await(tunnels, driver, deadline_in(DIAL_WAIT_MS))) {
        fail_transient(err, ERR_UNAVAILABLE,
                       "the sandbox's driver has no tunnel to this gateway; if it is running, "
                       "its log says why");
        return NULL;
    }
    DriverTunnel *dialled = map_get(&tunnels->by_driver, driver);
    SCOPED(Buf) bytes = {0};
    wire_encode(&bytes, &WIRE_STREAM_REQUEST, request);
    return mux_open(dialled->tunnel.mux, buf_slice(&bytes), deadline_in(OPEN_MS), err);
}
