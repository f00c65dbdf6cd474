#include "services/gateway/collector/marks.h"

#include "common/base/map.h"
#include "common/crypto/hash.h"
#include "common/io/offload.h"
#include "services/shared/audit/format.h"

#include <malloc.h>

/* With five million references, one unreferenced blob in 200 waits for a later round. */
#define FILTER_BYTES (8 * MIB)
#define PROBES 4
#define ID_DIGITS (2UL * DIGEST_BYTES)
#define PIECE_BYTES (32 * KIB)

static const char PATCH_SOURCE[] = "SELECT payload FROM events WHERE " NAMES_A_PATCH;
/* As in the index messages_with_blobs. */
static const char IMAGE_SOURCE[] =
    "SELECT body FROM messages WHERE least(position('\\xa4626c6f62'::bytea IN body), 1) = 1";
static const char INPUT_SOURCE[] = "SELECT input FROM runs WHERE finished_at IS NULL";

/* Everything that may name a blob. Each query gives one bytea column. */
static const char *const SOURCES[] = {
    "SELECT state FROM sessions",
    "SELECT ledger FROM sessions",
    "SELECT remains FROM given_up",
    "SELECT blobs FROM snapshots",
    "SELECT state FROM snapshots",
    PATCH_SOURCE,
    IMAGE_SOURCE,
    INPUT_SOURCE,
};

static const char FETCH[] = "FETCH 256 FROM pieces";

struct Marks {
    uint64_t salt;
    unsigned char filter[FILTER_BYTES];
};

/* Steps `*state` as SplitMix64 does, and returns a bit's number. */
static size_t next_probe(uint64_t *state) {
    *state += 0x9e3779b97f4a7c15;
    uint64_t mixed = (*state ^ *state >> 30) * 0xbf58476d1ce4e5b9;
    mixed = (mixed ^ mixed >> 27) * 0x94d049bb133111eb;
    return (mixed ^ mixed >> 31) % (FILTER_BYTES * 8);
}

static void mark(Marks *marks, Slice id) {
    uint64_t state = hash_bytes(id) ^ marks->salt;
    for (int i = 0; i < PROBES; i++) {
        size_t bit = next_probe(&state);
        marks->filter[bit / 8] |= (unsigned char)(1U << bit % 8);
    }
}

bool marks_have(const Marks *marks, const char *id) {
    uint64_t state = hash_bytes(slice_of(id)) ^ marks->salt;
    for (int i = 0; i < PROBES; i++) {
        size_t bit = next_probe(&state);
        if (!(marks->filter[bit / 8] & 1U << bit % 8)) {
            return false;
        }
    }
    return true;
}

/* An id's neighbours may happen to be digits too, so every part of a longer run counts. */
static void mark_all_in(Marks *marks, Slice bytes) {
    size_t run = 0;
    for (size_t i = 0; i < bytes.len; i++) {
        char byte = bytes.data[i];
        run = (byte >= '0' && byte <= '9') || (byte >= 'a' && byte <= 'f') ? run + 1 : 0;
        if (run >= ID_DIGITS) {
            mark(marks, slice_tail(slice_head(bytes, i + 1), ID_DIGITS));
        }
    }
}

typedef struct {
    Marks *marks;
    const PGresult *rows;
} Batch;

static bool mark_batch(void *arg, Error *err) {
    const Batch *batch = arg;
    for (int row = 0; row < PQntuples(batch->rows); row++) {
        mark_all_in(batch->marks, pg_next_bytes(&(PgRow){batch->rows, row}));
    }
    return true;
}

/*
 * One statement has one view of the database. Values come in overlapping pieces, which bounds a
 * fetch; `|| ''` has each unpacked once, not for every piece.
 */
static bool open_cursor(PgPool *database, Error *err) {
    SCOPED(Buf) sql = {0};
    buf_printf(&sql,
               "BEGIN READ ONLY; SET LOCAL enable_seqscan = on;"
               "DECLARE pieces NO SCROLL CURSOR FOR SELECT substring(bytes FROM start FOR %lu)"
               " FROM (SELECT stored || ''::bytea AS bytes FROM (",
               PIECE_BYTES + ID_DIGITS - 1);
    for (size_t i = 0; i < COUNT_OF(SOURCES); i++) {
        buf_printf(&sql, "%s(%s)", i ? " UNION ALL " : "", SOURCES[i]);
    }
    buf_printf(&sql,
               ") AS sources (stored) OFFSET 0) AS unpacked,"
               " generate_series(1, length(bytes), %ld) AS start",
               PIECE_BYTES);
    return pg_script(database, buf_text(&sql), deadline_in(PG_QUERY_MS), err);
}

Marks *marks_read(PgPool *database, Error *err) {
    if (!open_cursor(database, err)) {
        return NULL;
    }
    OWNED(Marks) marks = NEW(Marks);
    memcpy(&marks->salt, random_digest().bytes, sizeof marks->salt);
    for (;;) {
        /* If the connection is replaced meanwhile, this fails for want of the cursor. */
        OWNED(PGresult) rows = pg_query(database, FETCH, PG_NO_PARAMS, err);
        if (!rows || !offload(mark_batch, &(Batch){marks, rows}, err)) {
            return NULL;
        }
        if (PQntuples(rows) == 0) {
            bool ended = pg_script(database, "COMMIT", deadline_in(PG_QUERY_MS), err);
            return ended ? STEAL(marks) : NULL;
        }
    }
}

void marks_free(Marks *marks) {
    free(marks);
    malloc_trim(0); /* it is most of an idle gateway */
}
