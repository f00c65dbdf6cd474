/* One event stream. It has a fiber only while it is reading from Postgres. Private to the hub. */
#pragma once

#include "common/base/map.h"
#include "proto/messages/live.h"
#include "services/gateway/watch/hub.h"

struct Hub {
    PgPool *database;
    Redis *subscriber;
    bool heard; /* anything from Redis, since the last tick */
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

typedef struct {
    Topic *topic;
    ListNode node;
    Socket *socket;
    Revocable revocable;
    Keyring *keyring; /* may be NULL */
    bool keeps_keyring;
    StreamFormat *format; /* may be NULL */
    bool finished;        /* says the format; it ends once all has been sent */
    int64_t seq;          /* the last that it was sent */
    Fiber *fiber;         /* while catching up */
    bool behind;          /* known to be, so deltas would come out of order */
    bool stale;           /* something happened after its fiber last asked Postgres */
} Watcher;

/* Takes the hold on `topic`, and `socket`. */
Watcher *watcher_start(Topic *topic, Socket *socket, int64_t seq);
/* Frees it, now or once its fiber has noticed. */
void watcher_end(Watcher *watcher);
/* `frame` is the event as sse_frame wrote it. */
void watcher_offer(Watcher *watcher, const LiveEvent *event, Slice frame);
/* Keeps an idle stream open, and starts the clock on one that has stopped being read. */
void watcher_beat(Watcher *watcher);
void watcher_catch_up(Watcher *watcher);

void sse_frame(Buf *out, const LiveEvent *event);
