#include "services/gateway/collector/marks.h"

#include "common/base/map.h"
#include "common/io/offload.h"
#include "services/gateway/store/collection.h"

#include <malloc.h>
#include <string.h>

/* With five million references, one unreferenced blob in 200 waits for a later round. */
#define FILTER_BYTES (8 * MIB)
#define PROBES 4
#define ID_DIGITS (2UL * DIGEST_BYTES)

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
} MarkBatch;

static bool mark_batch(void *arg, Error *err) {
    const MarkBatch *batch = arg;
    for (int row = 0; row < PQntuples(batch->rows); row++) {
        mark_all_in(batch->marks, pg_next_bytes(&(PgRow){batch->rows, row}));
    }
    return true;
}

Marks *marks_read(Db db) {
    if (!blob_sources_open(db, ID_DIGITS - 1)) {
        return NULL;
    }
    OWNED(Marks) marks = NEW(Marks);
    memcpy(&marks->salt, random_digest().bytes, sizeof marks->salt);
    for (;;) {
        OWNED(PGresult) rows = blob_sources_fetch(db);
        if (!rows || !offload(mark_batch, &(MarkBatch){marks, rows}, db.err)) {
            return NULL;
        }
        if (PQntuples(rows) == 0) {
            return STEAL(marks);
        }
    }
}

void marks_free(Marks *marks) {
    free(marks);
    malloc_trim(0); /* The filter is most of an idle gateway's memory. */
}
