/* Pictures for a model to look at. They are kept in the blob store, and travel by their ids. */
#pragma once

#include "common/base/json.h"
#include "common/blob/blob.h"
#include "proto/messages/model_jobs.h"

/* What providers take. One that they refused would spoil every later request of its session. */
#define PICTURE_MAX_BYTES (3 * MIB)
#define PICTURE_MAX_PIXELS 8000 /* This limits either side. */
#define PICTURE_MARK_BYTES 12

typedef struct {
    const char *media_type;
    int64_t width;
    int64_t height;
} Picture;

/* Goes by the first PICTURE_MARK_BYTES. Returns NULL unless it is a PNG, JPEG, GIF or WebP. */
const char *picture_type(Slice bytes);
/* Reads the header only. Fails as ERR_INVALID or ERR_TOO_LARGE. */
bool picture_check(Slice bytes, Picture *out, Error *err);

/* Describes a stored picture as events show it. */
json_t *picture_json(const char *blob, const char *media_type);
/*
 * Puts the bytes in each picture block of a message that is about to be sent. One that is not in
 * the store, which may be NULL, gives way to words that say so. Fails only if a later try might
 * work.
 */
bool pictures_load(const BlobStore *store, Message *message, Arena *arena, Error *err);
