/*
 * Who is watching which session. One Redis subscription serves them all, and is only a hint:
 * whatever it misses is read from Postgres, so every watcher sees each event once and in order.
 */
#pragma once

#include "proto/messages/live.h"
#include "services/gateway/auth/revoker.h"
#include "services/shared/secrets/keyring.h"

#define WATCHERS_MAX 15000

typedef struct Hub Hub;

Hub *hub_open(PgPool *database, const RedisUrl *redis_url);
/* Ends every stream. No Topic may still be held. */
void hub_close(Hub *hub);

size_t hub_stream_count(const Hub *hub);

/* Shows a stream in another protocol. It is the first member of its own state. */
typedef struct StreamFormat {
    /* Appends what stands for the event. False ends the stream after that. */
    bool (*show)(struct StreamFormat *format, const LiveEvent *event, Buf *out);
    void (*free)(struct StreamFormat *format);
} StreamFormat;

/* Either pointer may be NULL. */
typedef struct {
    Keyring *keyring;     /* It redacts stored events again. */
    StreamFormat *format; /* The stream takes it over. */
    /* Only a public stream redacts new events too, since they were redacted as they were made. */
    bool is_public;
} StreamOptions;

/*
 * Takes `socket`, and sends it the claimed session's events after `seq` as server-sent events.
 */
void hub_watch(Hub *hub, Revoker *revoker, AccessClaim claim, Socket *socket, int64_t seq,
               StreamOptions options);

/* A hold on one session's news. */
typedef struct Topic Topic;

Topic *hub_topic(Hub *hub, const char *session);
void topic_release(Topic *topic);
DEFINE_OWNED(Topic, topic_release)

/* Changes whenever one of the session's runs may have ended. */
int64_t topic_generation(const Topic *topic);
/* Waits for it to differ from `seen`. */
void topic_await(Topic *topic, int64_t seen, Deadline deadline);
