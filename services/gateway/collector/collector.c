#include "services/gateway/collector/collector.h"

#include "common/base/log.h"
#include "common/base/map.h"
#include "common/blob/collection.h"
#include "common/io/fiber.h"
#include "common/metrics/metrics.h"
#include "services/gateway/collector/marks.h"
#include "services/shared/service.h"

#define ROUNDS_PER_GRACE 4
#define ROUND_EVERY_MAX_MS HOUR_MS
/* However short the grace period, a writer may pause for this long. */
#define DRAFT_GRACE_MIN_MS HOUR_MS
#define CLOCK_SKEW_MS MINUTE_MS

/* The lock ends with the connection, as Postgres sees to if its holder is frozen. */
static const char SETUP[] = "SET idle_in_transaction_session_timeout = '1min';"
                            "SET idle_session_timeout = '15min'";
/* The lock's number is "collects" in ASCII. */
static const char BEGIN_ROUND[] =
    "UPDATE collection SET round = round + 1, started_at = now()"
    " WHERE started_at <= now() - $1 * interval '1 ms'"
    " AND pg_try_advisory_lock(x'636f6c6c65637473'::bigint)"
    " RETURNING round, started_at, installation, (SELECT min(applied_at) FROM migrations)";
/* Gives no rows once a later round has begun. */
static const char NOTE_UNREFERENCED[] =
    "INSERT INTO unreferenced_blobs AS old"
    " SELECT id, now(), round FROM collection, unnest($2) AS id WHERE round = $1"
    " ON CONFLICT (id) DO UPDATE SET round = $1,"
    " since = CASE WHEN old.round >= $1 - 1 THEN old.since ELSE now() END"
    " RETURNING id, since";
static const char FORGET_THE_REST[] = "DELETE FROM unreferenced_blobs WHERE round < $1";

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
    PgPool *database;
    const Marks *marks;
    int64_t number;
    int64_t before_ms; /* the grace period's start */
    const char *installation;
    int64_t installed_ms;
    int64_t removed;
} Round;

/* What tells whether a store without an owner is this database's. */
typedef struct {
    const Round *round;
    bool any;
    bool any_marked;
    bool any_older; /* than the database */
} OwnerEvidence;

static bool examine_page(void *arg, BlobInfos page, Error *err) {
    OwnerEvidence *evidence = arg;
    EACH (blob, page) {
        evidence->any = true;
        evidence->any_marked |= marks_have(evidence->round->marks, blob->id);
        evidence->any_older |= blob->modified_ms < evidence->round->installed_ms - CLOCK_SKEW_MS;
    }
    return true;
}

/* To an empty or a wrong database, every blob would look unreferenced. */
static bool check_owner(const Round *round, Error *err) {
    SCOPED(Arena) arena = {0};
    const char *owner = blob_store_owner(round->blobs, &arena, err);
    OwnerEvidence evidence = {round};
    if (!owner || (!*owner && !blob_list(round->blobs, examine_page, &evidence, err))) {
        return false;
    }
    if (!*owner && (!evidence.any || (evidence.any_marked && !evidence.any_older))) {
        return blob_store_set_owner(round->blobs, round->installation, err);
    }
    return text_equal(owner, round->installation) ||
           fail(err, ERR_MISCONFIGURED,
                "the blob store %s to another database; if it is this one's, write %s to the "
                "store's file \"" BLOB_OWNER_FILE "\"",
                *owner ? "belongs" : "may belong", round->installation);
}

static bool remove_blob(Round *round, const BlobInfo *blob, Error *err) {
    bool removed = false;
    if (fiber_cancelled()) {
        return fail(err, ERR_CANCELLED, "cancelled");
    }
    if (!blob_remove(round->blobs, blob->id, round->before_ms, &removed, err)) {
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
    Round *round = arg;
    SCOPED(Map) unmarked = {0};
    SCOPED(PgArray) ids = {PG_TEXT};
    EACH (blob, page) {
        if (!marks_have(round->marks, blob->id) && !map_get(&unmarked, blob->id)) {
            map_put(&unmarked, blob->id, blob);
            pg_array_add(&ids, pg_text(blob->id));
        }
    }
    if (ids.count == 0) {
        return true;
    }
    OWNED(PGresult) noted = pg_query(round->database, NOTE_UNREFERENCED,
                                     PG_PARAMS(pg_int(round->number), pg_array(&ids)), err);
    for (int i = 0; noted && i < PQntuples(noted); i++) {
        PgRow row = {noted, i};
        const BlobInfo *blob = map_get(&unmarked, pg_next_text(&row));
        if (pg_next_time(&row) < round->before_ms && blob->modified_ms < round->before_ms &&
            !remove_blob(round, blob, err)) {
            return false;
        }
    }
    return noted != NULL;
}

static bool sweep(Round *round, Error *err) {
    int64_t drafts_before_ms = min_int(round->before_ms, clock_now_ms() - DRAFT_GRACE_MIN_MS);
    if (!check_owner(round, err) || !blob_list(round->blobs, sweep_page, round, err) ||
        !blob_remove_drafts(round->blobs, drafts_before_ms, err)) {
        return false;
    }
    OWNED(PGresult) forgotten =
        pg_query(round->database, FORGET_THE_REST, PG_PARAMS(pg_int(round->number)), err);
    return forgotten != NULL;
}

/* Does nothing if another gateway is at it, or was a short while ago. */
static bool collect(const Collector *collector, Error *err) {
    OWNED(PgPool) database = pg_pool_new(collector->postgres_url, 1, err);
    if (!database || !pg_script(database, SETUP, deadline_in(PG_QUERY_MS), err)) {
        return false;
    }
    OWNED(PGresult) begun =
        pg_query(database, BEGIN_ROUND, PG_PARAMS(pg_int(collector->every_ms)), err);
    if (!begun || PQntuples(begun) == 0) {
        return begun != NULL;
    }
    OWNED(Marks) marks = marks_read(database, err);
    Round round = {collector->blobs, database, marks};
    PgRow row = {.result = begun};
    round.number = pg_next_int(&row);
    round.before_ms = pg_next_time(&row) - collector->grace_ms;
    round.installation = pg_next_text(&row);
    round.installed_ms = pg_next_time(&row);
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
