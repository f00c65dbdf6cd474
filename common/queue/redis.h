/*
 * One pipelined Redis connection, shared by any number of fibers. It connects when there is
 * something to send, and again after it breaks. Commands issued in one turn share one write.
 *
 * hiredis parses the replies, but the socket is ours: its async layer resolves names on the loop.
 */
#pragma once

#include "common/io/net.h"
#include "common/wire/wire.h"

#include <hiredis/hiredis.h>

/* A URL's form is redis://[[USER]:PASSWORD@]HOST[:PORT][/DATABASE], with rediss:// for TLS. */
typedef struct {
    Address address;
    const char *user;
    const char *password;
    int64_t database;
    bool tls;
} RedisUrl;

/* Errors never quote the URL, which may hold a password. */
bool redis_url_parse(const char *text, Arena *arena, RedisUrl *out, Error *err);

#define REDIS_CALL_MS (5 * SECOND_MS)

DEFINE_OWNED(redisReply, freeReplyObject)

typedef struct Redis Redis;

/* The callbacks are optional. They may call redis_send, but must not wait. */
typedef struct {
    Slice script; /* This Lua is loaded on each new connection, ahead of any command. */
    void (*on_connect)(void *arg);
    /* Makes this a subscriber: it gets every reply, and redis_call cannot be used. */
    void (*on_push)(void *arg, const redisReply *reply);
    void *arg;
} RedisHooks;

/* Borrows `url`. */
Redis *redis_open(const RedisUrl *url, RedisHooks hooks);
/* Sends what is queued, if connected. No call may be waiting. */
void redis_close(Redis *redis);
DEFINE_OWNED(Redis, redis_close)

/*
 * This never waits and tells of no failure, so it suits what may be lost or is sent again by a
 * sweep.
 */
void redis_send(Redis *redis, Slices command);
/* Returns NULL on failure, which includes an error reply. */
redisReply *redis_call(Redis *redis, Slices command, int64_t timeout_ms, Error *err);
/* Returns the message that a key holds, or NULL if it holds none or cannot be read. */
void *redis_recall(Redis *redis, Slice key, const WireType *type, Arena *arena);
/* Drops the connection, for an owner that has found it silent. */
void redis_reconnect(Redis *redis);

/* A string reply, or empty for any other. */
Slice redis_slice(const redisReply *reply);
/* An element of an array reply, or NULL. `reply` may be NULL. */
const redisReply *redis_element(const redisReply *reply, size_t index);
