#include "services/driver/broker/decision_log.h"

#include "common/base/log.h"
#include "common/base/map.h"
#include "common/crypto/hash.h"
#include "common/io/file.h"
#include "proto/messages/driver_reports.h"

#include <inttypes.h>

#define ROUND_MS 500
#define FIRST_RESEND_MS (2 * SECOND_MS)
#define LONGEST_RESEND_MS MINUTE_MS
#define REPEATS_MS MINUTE_MS
/* This limits one report. Further refusals are counted together, under OTHER_HOSTS. */
#define ALLOWED_KINDS_MAX 256
#define REFUSED_KINDS_MAX 64
#define OTHER_HOSTS "*"
/* Past this many kinds, every one is treated as a repeat. */
#define NOVELTIES_MAX 1024
#define SOURCE_PREFIX "log"

typedef ARRAY(NetworkDecision) NetworkDecisions;

/* What a log's file holds. */
typedef struct {
    const char *session;
    ReportMark mark;
    /* These are in the report of that mark, unless it is known to have been logged. */
    NetworkDecisions sent;
    NetworkDecisions open;
} StoredDecisions;

static const WireField DECISION_FIELDS[] = {
    FIELD("event", NetworkDecision, event),       FIELD("host", NetworkDecision, host),
    FIELD("port", NetworkDecision, port),         FIELD("secret", NetworkDecision, secret),
    FIELD("reason", NetworkDecision, reason),     FIELD("count", NetworkDecision, count),
    FIELD("first_ms", NetworkDecision, first_ms), FIELD("last_ms", NetworkDecision, last_ms),
    FIELD("message", NetworkDecision, message),
};
static const WireType WIRE_DECISION = WIRE_TYPE(NetworkDecision, DECISION_FIELDS);

static const WireField PAGES_FIELDS[] = {
    FIELD("session", StoredDecisions, session, .required = true),
    STRUCT_FIELD("mark", StoredDecisions, mark, WIRE_REPORT_MARK),
    ARRAY_FIELD("sent", StoredDecisions, sent, WIRE_DECISION),
    ARRAY_FIELD("open", StoredDecisions, open, WIRE_DECISION),
};
const WireType WIRE_STORED_DECISIONS = WIRE_TYPE(StoredDecisions, PAGES_FIELDS);

struct DecisionLog {
    Reporter *reporter;
    ListNode node;
    StoredDecisions stored;
    Arena arena; /* A report is cleared out of it once it has been logged. */
    Map kinds;
    Deadline report_by;
    Deadline resend_at;
    int64_t resend_ms; /* It doubles, so that an outage does not fill the inbox. */
    Lock saving;
    bool unsaved;
    bool closed;
};

struct Reporter {
    Queue *queue;
    const char *driver;
    char *folder;
    List logs;
    bool busy; /* A log needs another round. */
    Cond woken;
    FiberGroup fibers;
};

static void wake_reporter(Reporter *reporter) {
    reporter->busy = true;
    cond_wake_all(&reporter->woken);
}

static bool is_blank(const DecisionLog *log) {
    return !log->stored.sent.count && !log->stored.open.count;
}

/* A disk that is full must not cut the network off, so the decisions then wait in memory. */
static void save(DecisionLog *log) {
    SCOPED(Shield) shield = fiber_shield();
    OWNED(Lock) held = lock_take(&log->saving, NO_DEADLINE, IGNORE_ERROR);
    if (!log->unsaved) {
        return;
    }
    log->unsaved = false;
    SCOPED(Arena) arena = {0};
    const char *path = path_join(&arena, log->reporter->folder, log->stored.mark.source);
    Error err;
    if (is_blank(log)
            ? !path_remove(path, &err)
            : !file_replace(path, wire_encode_in(&arena, &WIRE_STORED_DECISIONS, &log->stored),
                            0600, FILE_SURVIVES_CRASH, &err)) {
        log_failure(&err, "cannot keep the broker's decisions on disk");
    }
}

/* Replaces the pages, and all the memory that they use. */
static bool take_stored(DecisionLog *log, Slice encoded) {
    SCOPED(Arena) arena = {0};
    const StoredDecisions *stored =
        wire_decode(&arena, &WIRE_STORED_DECISIONS, encoded, IGNORE_ERROR);
    if (stored) {
        log->stored = *stored;
        arena_free(&log->arena);
        arena_absorb(&log->arena, &arena);
    }
    return stored != NULL;
}

static DecisionLog *decision_log_new(Reporter *reporter) {
    DecisionLog *log = NEW(DecisionLog);
    log->reporter = reporter;
    list_append(&reporter->logs, &log->node);
    return log;
}

static void decision_log_free(DecisionLog *log) {
    list_remove(&log->reporter->logs, &log->node);
    map_free(&log->kinds);
    arena_free(&log->arena);
    free(log);
}

DecisionLog *decision_log_open(Reporter *reporter, const char *session) {
    DecisionLog *log = decision_log_new(reporter);
    log->stored = (StoredDecisions){arena_text(&log->arena, slice_of(session)),
                                    {id_make(&log->arena, SOURCE_PREFIX, random_digest())}};
    return log;
}

void decision_log_close(DecisionLog *log) {
    if (log) {
        log->closed = true;
        wake_reporter(log->reporter);
    }
}

static NetworkDecision *find_like(const DecisionLog *log, const NetworkDecision *decision) {
    EACH (known, log->stored.open) {
        if (known->port == decision->port && text_equal(known->host, decision->host) &&
            text_equal(known->event, decision->event) &&
            text_equal(known->secret, decision->secret) &&
            text_equal(known->reason, decision->reason)) {
            return known;
        }
    }
    return NULL;
}

static bool has_room(const DecisionLog *log, bool refused) {
    size_t count = 0;
    EACH (known, log->stored.open) {
        count += text_empty(known->reason) != refused;
    }
    return count < (refused ? REFUSED_KINDS_MAX : ALLOWED_KINDS_MAX);
}

static bool is_novel(DecisionLog *log, const NetworkDecision *decision) {
    SCOPED(Arena) arena = {0};
    const char *kind =
        arena_printf(&arena, "%s %s %" PRId64 " %s %s", decision->event, decision->host,
                     decision->port, decision->secret, decision->reason);
    bool novel = log->kinds.count < NOVELTIES_MAX && !map_get(&log->kinds, kind);
    if (novel) {
        map_put(&log->kinds, kind, log);
    }
    return novel;
}

static NetworkDecision *add_kind(DecisionLog *log, const NetworkDecision *decision) {
    Arena *arena = &log->arena;
    if (!log->stored.open.count) {
        log->report_by = deadline_in(REPEATS_MS);
    }
    NetworkDecision *added = ARRAY_PUSH(arena, &log->stored.open);
    *added = (NetworkDecision){decision->event,
                               arena_text(arena, slice_of(decision->host)),
                               decision->port,
                               arena_text(arena, slice_of(decision->secret)),
                               arena_text(arena, slice_of(decision->reason)),
                               arena_text(arena, slice_of(decision->message)),
                               .first_ms = clock_now_ms()};
    if (is_novel(log, added)) {
        log->report_by = deadline_in(0);
    }
    return added;
}

bool decision_log_note(DecisionLog *log, NetworkDecision decision, Error *err) {
    bool refused = !text_empty(decision.reason);
    NetworkDecision *known = find_like(log, &decision);
    if (!known && !has_room(log, refused)) {
        if (!refused) {
            return fail(err, ERR_TOO_MANY_HOSTS,
                        "the sandbox has reached over %d different hosts in a short time; try "
                        "again in a minute",
                        ALLOWED_KINDS_MAX);
        }
        decision.host = OTHER_HOSTS;
        decision.port = 0;
        known = find_like(log, &decision);
    }
    NetworkDecision *entry = known ? known : add_kind(log, &decision);
    entry->count++;
    entry->last_ms = clock_now_ms();
    log->unsaved = true;
    if (!known) {
        wake_reporter(log->reporter);
        save(log);
    }
    return true;
}

static ReportedEvent event_of(const NetworkDecision *decision, Arena *arena) {
    JsonMember members[] = {
        {"host", json_text_or_null(decision->host)},
        {"port", decision->port ? json_integer(decision->port) : json_null()},
        {"count", json_integer(decision->count)},
        {"first_at", json_time(decision->first_ms)},
        {"last_at", json_time(decision->last_ms)},
    };
    OWNED(json_t) data = JSON_FROM(members);
    const char *const optional[][2] = {
        {"name", decision->secret}, {"reason", decision->reason}, {"message", decision->message}};
    for (size_t i = 0; i < COUNT_OF(optional); i++) {
        if (*optional[i][1]) {
            json_object_set_new(data, optional[i][0], json_string(optional[i][1]));
        }
    }
    return (ReportedEvent){decision->event, json_dump_in(arena, data)};
}

static void post(DecisionLog *log) {
    SCOPED(Arena) arena = {0};
    Report report = {log->reporter->driver, log->stored.mark};
    EACH (decision, log->stored.sent) {
        *ARRAY_PUSH(&arena, &report.events) = event_of(decision, &arena);
    }
    queue_post(log->reporter->queue, INBOX_STREAM,
               &(Envelope){KIND_REPORT, log->stored.session,
                           .body = wire_encode_in(&arena, &WIRE_REPORT, &report)});
    log->resend_ms = min_int(max_int(2 * log->resend_ms, FIRST_RESEND_MS), LONGEST_RESEND_MS);
    log->resend_at = deadline_in(log->resend_ms);
}

static void flush(DecisionLog *log) {
    StoredDecisions *stored = &log->stored;
    if (!stored->sent.count && stored->open.count &&
        (log->closed || !deadline_left_ms(log->report_by))) {
        stored->sent = stored->open;
        stored->open = (NetworkDecisions){0};
        stored->mark.number++;
        log->resend_at = deadline_in(0);
        log->resend_ms = 0;
        log->unsaved = true;
    }
    save(log);
    if (stored->sent.count && !deadline_left_ms(log->resend_at)) {
        post(log);
    }
}

/* Only this frees a log while the reporter runs, so it may wait as it walks them. */
static void flush_all(Reporter *reporter) {
    reporter->busy = false;
    for (ListNode *node = reporter->logs.first; node;) {
        DecisionLog *log = LIST_ITEM(node, DecisionLog, node);
        flush(log);
        node = node->next;
        if (!is_blank(log) || log->unsaved) {
            reporter->busy = true;
        } else if (log->closed) {
            decision_log_free(log);
        }
    }
}

static void keep_reporting(void *arg) {
    Reporter *reporter = arg;
    do {
        flush_all(reporter);
    } while ((reporter->busy || cond_wait(&reporter->woken, NO_DEADLINE, IGNORE_ERROR)) &&
             fiber_sleep(ROUND_MS, IGNORE_ERROR));
}

void reporter_confirm(Reporter *reporter, Slice body) {
    SCOPED(Arena) arena = {0};
    const ReportMark *mark = wire_decode(&arena, &WIRE_REPORT_MARK, body, IGNORE_ERROR);
    LIST_EACH (log, &reporter->logs, DecisionLog, node) {
        StoredDecisions *stored = &log->stored;
        if (mark && stored->sent.count && text_equal(mark->source, stored->mark.source) &&
            mark->number == stored->mark.number) {
            stored->sent.count = 0;
            take_stored(log, wire_encode_in(&arena, &WIRE_STORED_DECISIONS, stored));
            log->unsaved = true;
        }
    }
}

static void resume_log(Reporter *reporter, const char *name) {
    SCOPED(Arena) arena = {0};
    SCOPED(Buf) stored = {.limit = MIB};
    const char *path = path_join(&arena, reporter->folder, name);
    DecisionLog *log = decision_log_new(reporter);
    log->closed = true;
    /* Under another name, it is a replacement that a crash cut short. */
    if (file_read(path, &stored, IGNORE_ERROR) &&
        !(take_stored(log, buf_slice(&stored)) && text_equal(log->stored.mark.source, name))) {
        path_remove(path, IGNORE_ERROR);
        decision_log_free(log);
    }
}

Reporter *reporter_start(Queue *queue, const char *driver, const char *folder, Error *err) {
    SCOPED(Arena) arena = {0};
    Strings names = {0};
    if (!folder_make(folder, 0700, err) || !folder_list(folder, &arena, &names, err)) {
        return NULL;
    }
    Reporter *reporter = NEW(Reporter);
    *reporter = (Reporter){queue, driver, mem_strdup(folder)};
    EACH (name, names) {
        resume_log(reporter, *name);
    }
    group_spawn(&reporter->fibers, keep_reporting, reporter);
    return reporter;
}

void reporter_stop(Reporter *reporter) {
    if (!reporter) {
        return;
    }
    group_stop(&reporter->fibers);
    /* Nothing is left to change the list while this waits. */
    LIST_EACH (log, &reporter->logs, DecisionLog, node) {
        flush(log);
        decision_log_free(log);
    }
    free(reporter->folder);
    free(reporter);
}
