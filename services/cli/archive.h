/*
 * Reads a root filesystem's layers out of a tar of it, an OCI archive or one from `docker save`,
 * compressed in any common way. Nothing is unpacked here; that is done in a sandbox.
 */
#pragma once

#include "common/base/json.h"

typedef struct {
    const char *path;
    /* These are their names in the archive, lowest first. "" names the archive itself. */
    Strings layers;
    Strings env;
} ImageArchive;

bool archive_inspect(const char *path, Arena *arena, ImageArchive *out, Error *err);

/* Takes up to IMAGE_PART_MAX_BYTES of a layer's uncompressed tar. */
typedef bool PartSink(void *arg, Slice part, Error *err);
bool archive_read_layer(const ImageArchive *image, const char *layer, PartSink *sink, void *arg,
                        Error *err);
