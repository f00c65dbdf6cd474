#include "services/gateway/watch/watcher.h"

#include "common/crypto/scrub.h"
#include "common/io/net.h"
#include "services/gateway/store/store.h"

#include <inttypes.h>

#define PAGE_EVENTS 256
#define PAGE_BYTES (256 * KIB)
/* With this much unsent a reader gets no more deltas, and its events wait in Postgres. */
#define BACKLOG_MAX_BYTES (256 * KIB)
/* Left to itself, the kernel would keep 4 MiB more for each reader that stalls. */
#define KERNEL_BACKLOG_MAX_BYTES (128 * KIB)
/* One that cannot take a page in this time is dropped, and may resume. */
#define STALL_MS (30 * SECOND_MS)
#define RETRY_PAUSE_MS 500

void sse_frame(Buf *out, const LiveEvent *event) {
    if (event->seq) {
        buf_printf(out, "id: %" PRId64 "\n", event->seq);
    }
    buf_printf(out, "event: %s\ndata: %.*s\n\n", event->type, SLICE_ARG(event->json));
}

void watcher_end(Watcher *watcher) {
    socket_on_readable(watcher->socket, NULL, NULL);
    if (watcher->fiber) {
        fiber_cancel(watcher->fiber);
        return;
    }
    watcher->topic->hub->watcher_count--;
    list_remove(&watcher->topic->watchers, &watcher->node);
    revocable_release(&watcher->revocable);
    keyring_release(watcher->keyring);
    if (watcher->format) {
        watcher->format->free(watcher->format);
    }
    topic_release(watcher->topic);
    socket_close(watcher->socket);
    free(watcher);
}

static void add_frame(Watcher *watcher, const LiveEvent *event, Buf *out) {
    if (!watcher->format) {
        sse_frame(out, event);
    } else if (!watcher->finished && !watcher->format->show(watcher->format, event, out)) {
        watcher->finished = true;
        watcher_catch_up(watcher);
    }
}

static void send_page(Watcher *watcher) {
    SCOPED(Arena) arena = {0};
    LiveEvents events = {0};
    watcher->stale = false;
    if (!events_select(watcher->topic->hub->database, watcher->topic->session, watcher->seq,
                       PAGE_EVENTS, PAGE_BYTES, &arena, &events, IGNORE_ERROR)) {
        watcher->stale = fiber_sleep(RETRY_PAUSE_MS, IGNORE_ERROR);
        return;
    }
    SCOPED(Buf) frames = {0};
    size_t bytes = 0;
    EACH (event, events) {
        bytes += event->json.len;
        if (watcher->keyring) {
            event->json = scrub_json(watcher->keyring->redactor, &arena, event->json);
        }
        if (event->seq > watcher->seq) { /* it may have come live meanwhile */
            add_frame(watcher, event, &frames);
            watcher->seq = event->seq;
        }
    }
    socket_send(watcher->socket, buf_slice(&frames));
    watcher->stale |= events.count == PAGE_EVENTS || bytes >= PAGE_BYTES;
}

static void catch_up(void *arg) {
    Watcher *watcher = arg;
    bool open = true;
    while (open && watcher->stale) {
        open = socket_flush(watcher->socket, deadline_in(STALL_MS), IGNORE_ERROR) &&
               !fiber_cancelled() && !watcher->finished;
        if (open) {
            send_page(watcher);
        }
    }
    watcher->fiber = NULL;
    watcher->behind = false;
    if (!watcher->keeps_keyring) {
        keyring_release(STEAL(watcher->keyring));
    }
    if (!open || fiber_cancelled()) {
        watcher_end(watcher);
    }
}

void watcher_catch_up(Watcher *watcher) {
    watcher->stale = true;
    if (!watcher->fiber) {
        watcher->fiber = group_spawn(&watcher->topic->hub->fibers, catch_up, watcher);
    }
}

void watcher_offer(Watcher *watcher, const LiveEvent *event, Slice frame) {
    int64_t seq = event->seq;
    bool keeping_up = socket_backlog(watcher->socket) < BACKLOG_MAX_BYTES;
    if (seq && watcher->keyring && scrub_find(watcher->keyring->redactor, event->json)) {
        watcher_catch_up(watcher); /* which redacts it */
    } else if (keeping_up && (seq ? seq == watcher->seq + 1 : !watcher->behind)) {
        SCOPED(Buf) own = {0};
        if (watcher->format) {
            add_frame(watcher, event, &own);
            frame = buf_slice(&own);
        }
        socket_send(watcher->socket, frame);
        watcher->seq = seq ? seq : watcher->seq;
    } else if (seq > watcher->seq || !keeping_up) {
        watcher->behind = true;
        watcher_catch_up(watcher);
    }
}

void watcher_beat(Watcher *watcher) {
    if (socket_backlog(watcher->socket)) {
        watcher_catch_up(watcher);
    } else {
        socket_send(watcher->socket, S(":\n\n"));
    }
}

/* A client has nothing more to say, so this is how its leaving is noticed. */
static void on_readable(void *arg) {
    Watcher *watcher = arg;
    SCOPED(Buf) ignored = {0};
    if (!socket_receive(watcher->socket, &ignored, IGNORE_ERROR)) {
        watcher_end(watcher);
    }
}

Watcher *watcher_start(Topic *topic, Socket *socket, int64_t seq) {
    Watcher *watcher = NEW(Watcher);
    *watcher = (Watcher){.topic = topic, .socket = socket, .seq = seq, .behind = true};
    topic->hub->watcher_count++;
    list_append(&topic->watchers, &watcher->node);
    tcp_limit_unsent(socket, KERNEL_BACKLOG_MAX_BYTES);
    socket_on_readable(socket, on_readable, watcher);
    socket_send(socket, S("retry: 1000\n\n"));
    watcher_catch_up(watcher);
    return watcher;
}
