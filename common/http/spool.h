/*
 * Carries a body between a file and libcurl, whose callbacks may not touch the disk. When the
 * buffer runs empty or full they pause the transfer, and the calling fiber moves the next piece.
 */
#pragma once

#include "common/http/client.h"
#include "common/io/fiber.h"

#include <curl/curl.h>

typedef struct {
    const HttpFile *file;
    Cond *stalled; /* woken at each pause */
    bool paused;
    Buf piece;
    int64_t offset; /* of the piece, in the file */
    size_t taken;   /* how much of it libcurl has sent */
} Spool;

/* Makes the file the request's body. */
void spool_upload(Spool *spool, CURL *easy);
bool spool_refill(Spool *spool, Error *err);

/* Takes a piece of the reply. Returns what libcurl's write callback should. */
size_t spool_accept(Spool *spool, Slice bytes);
bool spool_drain(Spool *spool, Error *err);
