#include "services/gateway/collector/collector.h"

#include "common/base/log.h"
#include "common/base/map.h"
#include "common/blob/collection.h"
#include "common/blob/parts.h"
#include "common/io/offload.h"
#include "common/metrics/metrics.h"
#include "services/gateway/store/collection.h"
#include "services/shared/service.h"

#include <malloc.h>
#include <string.h>

/* With five million references, one unreferenced blob in 200 waits for a later round. */
#define FILTER_BYTES (8 * MIB)
#define PROBES 4
#define ID_DIGITS (2UL * DIGEST_BYTES)
#define ROUNDS_PER_GRACE 4
#define PROLONGINGS_PER_INTERVAL 4
#define ROUND_EVERY_MAX_MS HOUR_MS
/* However short the grace period, a writer may pause for this long. */
#define DRAFT_GRACE_MIN_MS HOUR_MS
#define CLOCK_SKEW_MS MINUTE_MS

/*
 * The blobs that the database may refer to, which are any 64 hex digits in what store/collection.c
 * reads. It is a Bloom filter of fixed size, so it may hold a blob too many, never one too few.
 * Each is salted anew, so the next errs about other blobs.
 */
typedef struct {
    uint64_t salt;
    unsigned char filter[FILTER_BYTES];
} Marks;

static void marks_free(Marks *marks) {
    free(marks);
    malloc_trim(0); /* The filter is most of an idle gateway's memory. */
}
DEFINE_OWNED(Marks, marks_free)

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

static bool marks_have(const Marks *marks, const char *id) {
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

/* All is read as it was at one instant, so a reference that moves between rows is seen. */
static Marks *marks_read(Db db) {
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

static Metric rounds = {METRIC_COUNTER,
                        "outboard_blob_collections_total",
                        "Rounds of blob collection that `succeeded` or `failed`.",
                        {"outcome"}};
static Metric collected = {METRIC_COUNTER, "outboard_blobs_collected_total",
                           "Unreferenced blobs that were deleted."};
static Metric collected_bytes = {METRIC_COUNTER, "outboard_blobs_collected_bytes_total",
                                 "The size of the unreferenced blobs that were deleted."};

struct Collector {
    const char *postgres_url;
    const BlobStore *blobs;
    int64_t grace_ms;
    int64_t every_ms;
    FiberGroup fibers;
};

typedef struct {
    const BlobStore *blobs;
    Db db;
    Marks *marks;
    CollectionRound stored;
    int64_t before_ms; /* The grace period began then. */
    int64_t every_ms;
    Deadline prolong_at;
    int64_t removed;
    bool at_lists; /* Lists of parts are swept first, and then the blobs. */
} BlobSweep;

static bool prolong(BlobSweep *round) {
    if (deadline_left_ms(round->prolong_at) > 0) {
        return true;
    }
    round->prolong_at = deadline_in(round->every_ms / PROLONGINGS_PER_INTERVAL);
    return collection_prolong(round->db, round->stored.number);
}

/* This tells whether a store without an owner is this database's. */
typedef struct {
    const BlobSweep *round;
    bool any;
    bool any_marked;
    bool any_older; /* Some blob is older than the database. */
} OwnerEvidence;

static bool examine_page(void *arg, BlobInfos page, Error *err) {
    OwnerEvidence *evidence = arg;
    EACH (blob, page) {
        evidence->any = true;
        evidence->any_marked |= marks_have(evidence->round->marks, blob->id);
        evidence->any_older |=
            blob->modified_ms < evidence->round->stored.installed_ms - CLOCK_SKEW_MS;
    }
    return true;
}

/* To an empty or a wrong database, every blob would look unreferenced. */
static bool check_owner(const BlobSweep *round, Error *err) {
    SCOPED(Arena) arena = {0};
    const char *owner = blob_store_owner(round->blobs, &arena, err);
    OwnerEvidence evidence = {round};
    if (!owner || (!*owner && !blob_list(round->blobs, examine_page, &evidence, err))) {
        return false;
    }
    if (!*owner && (!evidence.any || (evidence.any_marked && !evidence.any_older))) {
        return blob_store_set_owner(round->blobs, round->stored.installation, err);
    }
    if (!text_equal(owner, round->stored.installation)) {
        return fail(err, ERR_MISCONFIGURED,
                    "the blob store %s to another database; if it is this one's, write %s to the "
                    "store's file \"" BLOB_OWNER_FILE "\"",
                    *owner ? "belongs" : "may belong", round->stored.installation);
    }
    return true;
}

static bool remove_blob(BlobSweep *round, const BlobInfo *blob, Error *err) {
    bool removed = false;
    if (fiber_cancelled()) {
        return fail(err, ERR_CANCELLED, "cancelled");
    }
    if (!prolong(round) || !(round->at_lists ? blob_remove_list : blob_remove)(
                               round->blobs, blob->id, round->before_ms, &removed, err)) {
        return false;
    }
    if (removed) {
        round->removed++;
        metric_add(&collected, NO_LABELS, 1);
        metric_add(&collected_bytes, NO_LABELS, (double)blob->size);
    }
    return true;
}

static bool sweep_page(void *arg, BlobInfos page, Error *err) {
    BlobSweep *round = arg;
    SCOPED(Arena) arena = {0};
    SCOPED(Map) unmarked = {0};
    Strings ids = {0};
    EACH (blob, page) {
        if (!marks_have(round->marks, blob->id) && !map_get(&unmarked, blob->id)) {
            map_put(&unmarked, blob->id, blob);
            strings_add(&arena, &ids, blob->id);
        }
    }
    Strings expired = {0};
    if (ids.count &&
        !collection_note_unreferenced(db_of(round->db.pool, &arena, err), round->stored.number, ids,
                                      round->before_ms, &expired)) {
        return false;
    }
    EACH (id, expired) {
        const BlobInfo *blob = map_get(&unmarked, *id);
        if (blob->modified_ms < round->before_ms && !remove_blob(round, blob, err)) {
            return false;
        }
    }
    return prolong(round);
}

/* Even a list that nothing refers to keeps its parts, so that no list is ever without them. */
static bool sweep_lists(void *arg, BlobInfos page, Error *err) {
    BlobSweep *round = arg;
    if (!sweep_page(round, page, err)) {
        return false;
    }
    EACH (list, page) {
        SCOPED(Buf) parts = {0};
        if ((!parts_read_list(round->blobs, list->id, &parts, err) &&
             !error_is(err, ERR_NOT_FOUND)) ||
            !prolong(round)) {
            return false;
        }
        mark_all_in(round->marks, buf_slice(&parts));
    }
    return true;
}

static bool sweep(BlobSweep *round, Error *err) {
    int64_t drafts_before_ms = min_int(round->before_ms, clock_now_ms() - DRAFT_GRACE_MIN_MS);
    round->at_lists = true;
    if (!check_owner(round, err) || !blob_list_lists(round->blobs, sweep_lists, round, err)) {
        return false;
    }
    round->at_lists = false;
    return blob_list(round->blobs, sweep_page, round, err) &&
           blob_remove_drafts(round->blobs, drafts_before_ms, err) &&
           collection_end(round->db, round->stored.number);
}

/* Does nothing if another gateway is at it, or was a short while ago. */
static bool collect(const Collector *collector, Error *err) {
    SCOPED(Arena) arena = {0};
    OWNED(PgPool) database = pg_pool_new(collector->postgres_url, 1, err);
    Db db = {database, &arena, err};
    CollectionRound begun;
    if (!database || !collection_begin(db, collector->every_ms, &begun)) {
        return false;
    }
    if (!begun.number) {
        return true;
    }
    OWNED(Marks) marks = marks_read(db);
    BlobSweep round = {collector->blobs,   db, marks, begun, begun.started_ms - collector->grace_ms,
                       collector->every_ms};
    if (!marks || !sweep(&round, err)) {
        return false;
    }
    log_write(round.removed ? LOG_INFO : LOG_DEBUG, "collected %ld unreferenced blobs",
              round.removed);
    metric_add(&rounds, LABELS("succeeded"), 1);
    return true;
}

static void keep_collecting(void *arg) {
    const Collector *collector = arg;
    do {
        Error err;
        if (!collect(collector, &err) && !fiber_cancelled()) {
            log_warn("cannot collect blobs: %s", err.message);
            metric_add(&rounds, LABELS("failed"), 1);
        }
    } while (fiber_sleep(collector->every_ms, IGNORE_ERROR));
}

Collector *collector_start(const Settings *settings, const BlobStore *blobs) {
    Collector *collector = NEW(Collector);
    int64_t grace_ms = settings->blob_grace_s * SECOND_MS;
    *collector = (Collector){settings->postgres_url, blobs, grace_ms,
                             min_int(grace_ms / ROUNDS_PER_GRACE, ROUND_EVERY_MAX_MS)};
    metric_add(&collected, NO_LABELS, 0);
    metric_add(&collected_bytes, NO_LABELS, 0);
    group_spawn(&collector->fibers, keep_collecting, collector);
    return collector;
}

void collector_stop(Collector *collector) {
    group_stop(&collector->fibers);
    free(collector);
}
