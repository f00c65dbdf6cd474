#include "services/gateway/watch/hub.h"

#include "services/gateway/store/logs.h"
#include "services/gateway/store/sessions.h"

#include <inttypes.h>

#define TICK_MS (2 * SECOND_MS)
/* This is often enough that proxies keep an idle stream open. */
#define TICKS_PER_HEARTBEAT 7
/* A tick deals with so many, and then lets live events through. */
#define TOPICS_AT_ONCE 128
#define PAGE_EVENTS 256
#define PAGE_BYTES (256 * KIB)
/* With this much unsent a reader gets no more deltas, and its events wait in Postgres. */
#define BACKLOG_MAX_BYTES (256 * KIB)
/* Left to itself, the kernel would keep 4 MiB more for each reader that stalls. */
#define KERNEL_BACKLOG_MAX_BYTES (128 * KIB)
/* A reader that cannot take a page in this time is dropped, and may resume. */
#define STALL_MS (30 * SECOND_MS)
#define RETRY_PAUSE_MS 500

struct Hub {
    PgPool *database;
    Redis *subscriber;
    bool heard; /* Redis has said something since the last tick. */
    Map topics_by_session;
    List topics;
    size_t watcher_count;
    FiberGroup fibers;
};

struct Topic {
    Hub *hub;
    ListNode node;
    char *session;
    size_t holds;
    List watchers;
    size_t ticks;
    int64_t generation;
    Cond changed;
};

/* One event stream. It has a fiber only while it is reading from Postgres. */
typedef struct {
    Topic *topic;
    ListNode node;
    Socket *socket;
    Revocable revocable;
    Keyring *keyring; /* It may be NULL, as may `format`. */
    bool keeps_keyring;
    StreamFormat *format;
    bool finished; /* The format has no more to show, so the stream ends once all has been sent. */
    int64_t seq;   /* This is the last event that it was sent. */
    Fiber *fiber;
    bool behind; /* It is known to lack events, so deltas would come out of order. */
    bool stale;  /* Something has happened since its fiber last asked Postgres. */
} Watcher;

static void watcher_catch_up(Watcher *watcher);

static void sse_frame(Buf *out, const LiveEvent *event) {
    if (event->seq) {
        buf_printf(out, "id: %" PRId64 "\n", event->seq);
    }
    buf_printf(out, "event: %s\ndata: %.*s\n\n", event->type, SLICE_ARG(event->json));
}

/* Frees it, now or once its fiber has noticed. */
static void watcher_end(Watcher *watcher) {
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
    if (!events_select(db_of(watcher->topic->hub->database, &arena, IGNORE_ERROR),
                       watcher->topic->session, watcher->seq, PAGE_EVENTS, PAGE_BYTES, &events)) {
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
        if (event->seq > watcher->seq) { /* It may have come live meanwhile. */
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

static void watcher_catch_up(Watcher *watcher) {
    watcher->stale = true;
    if (!watcher->fiber) {
        watcher->fiber = group_spawn(&watcher->topic->hub->fibers, catch_up, watcher);
    }
}

static void watcher_offer(Watcher *watcher, const LiveEvent *event, Slice frame) {
    int64_t seq = event->seq;
    bool keeping_up = socket_backlog(watcher->socket) < BACKLOG_MAX_BYTES;
    if (seq && watcher->keyring && scrub_find(watcher->keyring->redactor, event->json)) {
        watcher_catch_up(watcher); /* That redacts it. */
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

/* Keeps an idle stream open, and starts the clock on one that has stopped being read. */
static void watcher_beat(Watcher *watcher) {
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

static Watcher *watcher_start(Topic *topic, Socket *socket, int64_t seq) {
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

static void send_subscription(Topic *topic, Slice verb) {
    SCOPED(Buf) channel = {0};
    buf_printf(&channel, LIVE_CHANNEL_PREFIX "%s", topic->session);
    redis_send(topic->hub->subscriber, SLICES(verb, buf_slice(&channel)));
}

Topic *hub_topic(Hub *hub, const char *session) {
    Topic *topic = map_get(&hub->topics_by_session, session);
    if (!topic) {
        topic = NEW(Topic);
        *topic = (Topic){.hub = hub, .session = mem_strdup(session)};
        topic->ticks = hub->topics.count; /* Heartbeats must not all fall in one tick. */
        map_put(&hub->topics_by_session, session, topic);
        list_append(&hub->topics, &topic->node);
        send_subscription(topic, S("SUBSCRIBE"));
    }
    topic->holds++;
    return topic;
}

void topic_release(Topic *topic) {
    if (--topic->holds == 0) {
        send_subscription(topic, S("UNSUBSCRIBE"));
        map_remove(&topic->hub->topics_by_session, topic->session);
        list_remove(&topic->hub->topics, &topic->node);
        free(topic->session);
        free(topic);
    }
}

int64_t topic_generation(const Topic *topic) {
    return topic->generation;
}

void topic_await(Topic *topic, int64_t seen, Deadline deadline) {
    while (topic->generation == seen && cond_wait(&topic->changed, deadline, IGNORE_ERROR)) {
    }
}

static void wake_waiters(Topic *topic) {
    topic->generation++;
    cond_wake_all(&topic->changed);
}

static void deliver(Topic *topic, Slice message) {
    SCOPED(Arena) arena = {0};
    const LiveUpdate *update = wire_decode(&arena, &WIRE_LIVE_UPDATE, message, IGNORE_ERROR);
    if (!update) {
        return;
    }
    EACH (event, update->events) {
        SCOPED(Buf) frame = {0};
        sse_frame(&frame, event);
        LIST_EACH (watcher, &topic->watchers, Watcher, node) {
            watcher_offer(watcher, event, buf_slice(&frame));
        }
    }
    if (update->run_ended) {
        wake_waiters(topic);
    }
}

static void on_push(void *arg, const redisReply *reply) {
    Hub *hub = arg;
    hub->heard = true;
    Slice kind = redis_slice(redis_element(reply, 0));
    Slice channel = redis_slice(redis_element(reply, 1));
    Topic *topic = slice_take_prefix(&channel, S(LIVE_CHANNEL_PREFIX))
                       ? map_get(&hub->topics_by_session, channel.data)
                       : NULL;
    if (topic && slice_is(kind, "message")) {
        deliver(topic, redis_slice(redis_element(reply, 2)));
    } else if (topic && slice_is(kind, "subscribe")) {
        /* Until now we were not listening. */
        wake_waiters(topic);
        LIST_EACH (watcher, &topic->watchers, Watcher, node) {
            watcher_catch_up(watcher);
        }
    }
}

static void on_connect(void *arg) {
    Hub *hub = arg;
    hub->heard = true;
    LIST_EACH (topic, &hub->topics, Topic, node) {
        send_subscription(topic, S("SUBSCRIBE"));
    }
}

/* A scheduler that dies between its commit and its announcement leaves no gap to notice. */
static bool find_unannounced(Hub *hub, Strings ids, Arena *arena) {
    StoredSessions heads = {0};
    if (ids.count &&
        !sessions_select_heads(db_of(hub->database, arena, IGNORE_ERROR), ids, &heads)) {
        return false;
    }
    EACH (head, heads) {
        Topic *topic = map_get(&hub->topics_by_session, head->id);
        List watchers = topic ? topic->watchers : (List){0};
        LIST_EACH (watcher, &watchers, Watcher, node) {
            if (head->last_seq < 0) {
                watcher_end(watcher);
            } else if (watcher->seq < head->last_seq) {
                watcher_catch_up(watcher);
            }
        }
    }
    return true;
}

static void tick_topic(Topic *topic) {
    if (++topic->ticks % TICKS_PER_HEARTBEAT == 0) {
        LIST_EACH (watcher, &topic->watchers, Watcher, node) {
            watcher_beat(watcher);
        }
    }
}

/* Topics come and go meanwhile, but those that have yet to have their turn stay in front. */
static void tick_topics(Hub *hub) {
    bool reachable = true;
    for (size_t left = hub->topics.count; left;) {
        SCOPED(Arena) arena = {0};
        Strings ids = {0};
        for (; left && ids.count < TOPICS_AT_ONCE; left--) {
            Topic *topic = LIST_ITEM(list_rotate(&hub->topics), Topic, node);
            tick_topic(topic);
            if (topic->watchers.count) {
                strings_add(&arena, &ids, arena_text(&arena, slice_of(topic->session)));
            }
        }
        reachable = reachable && find_unannounced(hub, ids, &arena);
        left = min_size(left, hub->topics.count);
    }
}

static void tick(void *arg) {
    Hub *hub = arg;
    while (fiber_sleep(TICK_MS, IGNORE_ERROR)) {
        if (!hub->heard) {
            redis_reconnect(hub->subscriber);
        }
        hub->heard = false;
        redis_send(hub->subscriber, SLICES(S("PING")));
        tick_topics(hub);
    }
}

Hub *hub_open(PgPool *database, const RedisUrl *redis_url) {
    Hub *hub = NEW(Hub);
    hub->database = database;
    hub->subscriber = redis_open(
        redis_url, (RedisHooks){.on_connect = on_connect, .on_push = on_push, .arg = hub});
    group_spawn(&hub->fibers, tick, hub);
    return hub;
}

void hub_close(Hub *hub) {
    group_stop(&hub->fibers);
    LIST_EACH (topic, &hub->topics, Topic, node) {
        LIST_EACH (watcher, &topic->watchers, Watcher, node) {
            watcher_end(watcher);
        }
    }
    redis_close(hub->subscriber);
    map_free(&hub->topics_by_session);
    free(hub);
}

size_t hub_stream_count(const Hub *hub) {
    return hub->watcher_count;
}

static void end_watcher(void *watcher) {
    watcher_end(watcher);
}

void hub_watch(Hub *hub, Revoker *revoker, AccessClaim claim, Socket *socket, int64_t seq,
               StreamOptions options) {
    Watcher *watcher = watcher_start(hub_topic(hub, claim.session), socket, seq);
    watcher->keyring =
        options.keyring && options.keyring->redactor ? keyring_share(options.keyring) : NULL;
    watcher->keeps_keyring = options.is_public;
    watcher->format = options.format;
    revocable_begin(&watcher->revocable, revoker, claim, end_watcher, watcher);
}
