#include "services/driver/dialer.h"

#include "common/base/log.h"
#include "common/queue/queue.h"
#include "proto/api/preview.h"
#include "services/driver/streams.h"
#include "services/shared/tunnel.h"

#define LOOK_EVERY_MS SECOND_MS
#define CONNECT_MS (5 * SECOND_MS)
#define COMPLAIN_EVERY_MS MINUTE_MS

struct Dialer {
    Driver *driver;
    Digest key;
    Map lines; /* by the gateway's name */
    Buf preview_base;
    Deadline next_complaint;
    FiberGroup fibers;
};

/* One attempt at a tunnel, for as long as that lasts. */
typedef struct {
    struct Dialer *dialer;
    const char *gateway;
    const char *address;
    Arena arena;
} Line;

static bool connect_line(Line *line, Tunnel *tunnel, Error *err) {
    const Driver *driver = line->dialer->driver;
    const char *host = *line->address == ':' ? driver->queue->url.address.host : "";
    Address address;
    return address_parse(slice_of(arena_printf(&line->arena, "%s%s", host, line->address)),
                         &line->arena, &address, err) &&
           (tunnel->socket = tcp_connect(address, deadline_in(CONNECT_MS), err)) &&
           tunnel_greet(tunnel, &line->dialer->key, driver->name, err) &&
           /* A gateway that has died stays in the roster for a lease, and its successor may not. */
           (slice_is(buf_slice(&tunnel->peer), line->gateway) ||
            fail(err, ERR_UNAVAILABLE, "another gateway answers at %s", line->address));
}

static void hold_line(void *arg) {
    Line *line = arg;
    struct Dialer *dialer = line->dialer;
    Tunnel tunnel = {.serve = streams_serve_gateway, .arg = dialer->driver};
    Error err;
    if (connect_line(line, &tunnel, &err)) {
        log_debug("the tunnel to %s is up", line->gateway);
        tunnel_run(&tunnel, &err);
        log_debug("the tunnel to %s is down: %s", line->gateway, err.message);
    } else if (!fiber_cancelled() && deadline_left_ms(dialer->next_complaint) == 0) {
        log_warn("no tunnel to %s: %s", line->gateway, err.message);
        dialer->next_complaint = deadline_in(COMPLAIN_EVERY_MS);
    }
    map_remove(&dialer->lines, line->gateway);
    tunnel_free(&tunnel);
    arena_free(&line->arena);
    free(line);
}

/* A tunnel is not ended because its gateway has left the roster: Redis may only have been wiped. */
static void look_for_gateways(struct Dialer *dialer) {
    OWNED(json_t) roster = roster_read(dialer->driver->queue, IGNORE_ERROR);
    const char *name = NULL;
    json_t *about = NULL;
    json_object_foreach (roster, name, about) {
        Slice address = json_slice_at(about, ROSTER_TUNNEL);
        Slice base = json_slice_at(about, ROSTER_PREVIEWS);
        if (slice_contains(base, S("://"))) {
            buf_set(&dialer->preview_base, base);
        }
        if (address.len && !map_get(&dialer->lines, name)) {
            Line *line = NEW(Line);
            line->dialer = dialer;
            line->gateway = arena_text(&line->arena, slice_of(name));
            line->address = arena_text(&line->arena, address);
            map_put(&dialer->lines, name, line);
            group_spawn(&dialer->fibers, hold_line, line);
        }
    }
}

static void keep_looking(void *dialer) {
    do {
        look_for_gateways(dialer);
    } while (fiber_sleep(LOOK_EVERY_MS, IGNORE_ERROR));
}

bool dialer_start(Driver *driver, const Settings *settings, Error *err) {
    Digest key;
    if (!*settings->tunnel_key || !tunnel_key_parse(settings, &key, err)) {
        return !*settings->tunnel_key;
    }
    driver->dialer = NEW(struct Dialer);
    *driver->dialer = (struct Dialer){driver, key};
    group_spawn(&driver->dialer->fibers, keep_looking, driver->dialer);
    return true;
}

void dialer_stop(Driver *driver) {
    struct Dialer *dialer = driver->dialer;
    if (dialer) {
        group_stop(&dialer->fibers);
        map_free(&dialer->lines);
        buf_free(&dialer->preview_base);
        free(STEAL(driver->dialer));
    }
}

void dialer_add_preview_variables(Driver *driver, const char *session, Strings asked_ports,
                                  Arena *arena, Strings *out) {
    struct Dialer *dialer = driver->dialer;
    if (dialer && !dialer->preview_base.len) {
        look_for_gateways(dialer);
    }
    if (!dialer || !dialer->preview_base.len) {
        return;
    }
    const char *base = buf_text(&dialer->preview_base);
    Strings ports = preview_ports(asked_ports, arena);
    EACH (port, ports) {
        strings_add(arena, out,
                    arena_printf(arena, "OUTBOARD_PREVIEW_URL_%s=%s", *port,
                                 preview_origin(base, session, slice_of(*port), arena)));
    }
    /* Vite refuses a Host that it has not been told of. */
    strings_add(arena, out,
                arena_printf(arena, "__VITE_ADDITIONAL_SERVER_ALLOWED_HOSTS=.%.*s",
                             SLICE_ARG(preview_domain(base))));
}
