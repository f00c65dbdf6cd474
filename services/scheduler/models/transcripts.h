/* Conversations already encoded, so that a model call reads and encodes only what is new. */
#pragma once

#include "common/base/list.h"
#include "common/base/map.h"
#include "common/pg/pool.h"
#include "proto/keyring.h"
#include "services/scheduler/models/dialect.h"

/* A zeroed cache is empty. */
typedef struct {
    Map by_session;
    List by_age;
    size_t bytes;
} TranscriptCache;

void transcript_cache_free(TranscriptCache *cache);

/* Appends the request for the session's conversation up to `head`. */
bool transcript_write_request(TranscriptCache *cache, PgPool *database, const char *session,
                              int64_t head, const Keyring *keyring, const Dialect *dialect,
                              const RequestOptions *options, Buf *out, Error *err);
