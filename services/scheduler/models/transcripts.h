/* Conversations already encoded, so that a model call reads and encodes only what is new. */
#pragma once

#include "common/base/list.h"
#include "common/base/map.h"
#include "common/pg/pool.h"
#include "proto/keyring.h"
#include "proto/picture.h"
#include "services/scheduler/models/dialect.h"

/* A zeroed cache is empty. */
typedef struct {
    Map by_thread;
    List by_age;
    size_t bytes;
} TranscriptCache;

void transcript_cache_free(TranscriptCache *cache);

/* Which conversation, and for whom. */
typedef struct {
    PgPool *database;
    const char *session;
    const ModelRequest *request;
    const Keyring *keyring;
    const Model *model;
    const BlobStore *blobs;
} Telling;

/*
 * Appends the request for a conversation up to its head, with its tools put into `options`. Fails
 * as ERR_CONTEXT_OVERFLOW if that would leave too little of the window for a reply.
 */
bool transcript_write_request(TranscriptCache *cache, const Telling *telling,
                              RequestOptions options, Buf *out, Error *err);
