/* Files of a running session. Both fail with ERR_CLOSED if it has stopped. */
#pragma once

#include "services/driver/providers/provider.h"
#include "services/driver/providers/vercel/api.h"

/* The API's limit is not published, so larger inputs go in parts. */
#define UPLOAD_MAX_BYTES (4 * MIB)

/* `folder` must exist, and `name` be under 100 bytes. */
bool vercel_upload(const Api *api, const char *session, const char *folder, const char *name,
                   Slice content, mode_t mode, Error *err);

/* Gives `sink` the whole file or none of it, by way of a nameless one in `scratch`. */
bool vercel_download(const Api *api, const char *session, const char *path, int64_t max_bytes,
                     const char *scratch, SpoolSink *sink, void *arg, Error *err);
