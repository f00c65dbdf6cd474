/* Writes the logs out as services/shared/audit/format.h says, a page at a time. */
#pragma once

#include "common/blob/blob.h"
#include "common/pg/pool.h"
#include "services/shared/audit/format.h"

typedef struct {
    PgPool *database;
    const BlobStore *blobs;
    ChainKey key;    /* It makes the seal. */
    const char *log; /* Only this log is written, unless it is empty. */
    AuditLine *take; /* It may wait. */
    void *arg;
} ExportSpec;

/* Each log is as it stood when its turn came. */
bool audit_export(const ExportSpec *spec, Error *err);
