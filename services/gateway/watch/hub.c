#include "services/gateway/store/store.h"
#include "services/gateway/watch/watcher.h"

#define TICK_MS (2 * SECOND_MS)
/* Often enough that proxies keep an idle stream open. */
#define TICKS_PER_HEARTBEAT 7
/* A tick deals with so many, and then lets live events through. */
#define TOPICS_AT_ONCE 128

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
        topic->ticks = hub->topics.count; /* so that heartbeats do not all fall in one tick */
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
    if (ids.count && !sessions_select_heads(hub->database, ids, arena, &heads, IGNORE_ERROR)) {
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

bool hub_is_full(const Hub *hub) {
    return hub->watcher_count >= WATCHERS_MAX;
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
