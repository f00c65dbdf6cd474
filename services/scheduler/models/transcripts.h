/* Conversations already encoded, so that a model call reads and encodes only what is new. */
#pragma once

#include "common/base/lru.h"
#include "common/pg/pool.h"
#include "services/scheduler/models/rendering.h"
#include "services/shared/picture.h"
#include "services/shared/secrets/keyring.h"

/* It holds them by their threads. */
typedef Lru TranscriptCache;

/* Which conversation, and for whom. */
typedef struct {
    PgPool *database;
    const char *session;
    const ModelRequest *request;
    const Keyring *keyring;
    const Model *model;
    const BlobStore *blobs;
    Omissions omissions;
} TranscriptQuery;

/*
 * Appends the request for a conversation up to its head, with its tools put into `options`, and
 * says what it holds. Fails as ERR_CONTEXT_OVERFLOW if it is time to compact the conversation.
 */
bool transcript_write_request(TranscriptCache *cache, const TranscriptQuery *query,
                              RequestOptions options, Buf *out, Contents *contents, Error *err);
/* Whether a conversation is known to have a call with that id. It may not be in the cache. */
bool transcript_has_call(const TranscriptCache *cache, const char *thread, const char *id);
/* Its tools as they were last sent, or NULL. They are valid until the next wait. */
const char *transcript_tools(const TranscriptCache *cache, const char *thread);
