#include "services/driver/broker/logbook.h"

#include "common/base/json.h"
#include "common/base/log.h"
#include "common/base/map.h"
#include "common/crypto/hash.h"
#include "common/io/fiber.h"
#include "common/io/file.h"
#include "proto/messages/report.h"

#include <inttypes.h>

#define ROUND_MS 500
#define FIRST_RESEND_MS (2 * SECOND_MS)
#define LONGEST_RESEND_MS MINUTE_MS
#define REPEATS_MS MINUTE_MS
/* Of one report. Further refusals are counted together, under OTHER_HOSTS. */
#define ALLOWED_KINDS_MAX 256
#define REFUSED_KINDS_MAX 64
#define OTHER_HOSTS "*"
/* Past this many kinds, every one is treated as a repeat. */
#define NOVELTIES_MAX 1024
#define SOURCE_PREFIX "log"

typedef ARRAY(Decision) Decisions;

/* What a logbook's file holds. */
typedef struct {
    const char *session;
    ReportMark mark;
    Decisions sent; /* in the report of that mark, unless it is known to have been logged */
    Decisions open;
} Pages;

static const WireField DECISION_FIELDS[] = {
    FIELD("event", Decision, event),       FIELD("host", Decision, host),
    FIELD("port", Decision, port),         FIELD("secret", Decision, secret),
    FIELD("reason", Decision, reason),     FIELD("count", Decision, count),
    FIELD("first_ms", Decision, first_ms), FIELD("last_ms", Decision, last_ms),
    FIELD("message", Decision, message),
};
static const WireType WIRE_DECISION = WIRE_TYPE(Decision, DECISION_FIELDS);

static const WireField PAGES_FIELDS[] = {
    FIELD("session", Pages, session, .required = true),
    STRUCT_FIELD("mark", Pages, mark, WIRE_REPORT_MARK),
    ARRAY_FIELD("sent", Pages, sent, WIRE_DECISION),
    ARRAY_FIELD("open", Pages, open, WIRE_DECISION),
};
const WireType WIRE_LOGBOOK_PAGES = WIRE_TYPE(Pages, PAGES_FIELDS);

struct Logbook {
    Reporter *reporter;
    ListNode node;
    Pages pages;
    Arena arena; /* which a report that has been logged is cleared out of */
    Map kinds;
    Deadline report_by;
    Deadline resend_at;
    int64_t resend_ms; /* which doubles, so that an outage does not fill the inbox */
    Lock saving;
    bool unsaved;
    bool closed;
};

struct Reporter {
    Queue *queue;
    const char *driver;
    char *folder;
    List logbooks;
    bool busy; /* a logbook needs another round */
    Cond stirred;
    FiberGroup fibers;
};

static void stir(Reporter *reporter) {
    reporter->busy = true;
    cond_wake_all(&reporter->stirred);
}

static bool is_blank(const Logbook *logbook) {
    return !logbook->pages.sent.count && !logbook->pages.open.count;
}

/* A disk that is full must not cut the network off, so the decisions then wait in memory. */
static void save(Logbook *logbook) {
    SCOPED(Shield) shield = fiber_shield();
    OWNED(Lock) held = lock_take(&logbook->saving, NO_DEADLINE, IGNORE_ERROR);
    if (!logbook->unsaved) {
        return;
    }
    logbook->unsaved = false;
    SCOPED(Arena) arena = {0};
    const char *path = path_join(&arena, logbook->reporter->folder, logbook->pages.mark.source);
    Error err;
    if (is_blank(logbook)
            ? !path_remove(path, &err)
            : !file_replace(path, wire_encode_in(&arena, &WIRE_LOGBOOK_PAGES, &logbook->pages),
                            0600, FILE_SURVIVES_CRASH, &err)) {
        log_failure(&err, "cannot keep the broker's decisions on disk");
    }
}

/* Replaces the pages, and all the memory that they use. */
static bool take_pages(Logbook *logbook, Slice encoded) {
    SCOPED(Arena) arena = {0};
    const Pages *pages = wire_decode(&arena, &WIRE_LOGBOOK_PAGES, encoded, IGNORE_ERROR);
    if (pages) {
        logbook->pages = *pages;
        arena_free(&logbook->arena);
        arena_absorb(&logbook->arena, &arena);
    }
    return pages != NULL;
}

static Logbook *logbook_new(Reporter *reporter) {
    Logbook *logbook = NEW(Logbook);
    logbook->reporter = reporter;
    list_append(&reporter->logbooks, &logbook->node);
    return logbook;
}

static void logbook_free(Logbook *logbook) {
    list_remove(&logbook->reporter->logbooks, &logbook->node);
    map_free(&logbook->kinds);
    arena_free(&logbook->arena);
    free(logbook);
}

Logbook *logbook_open(Reporter *reporter, const char *session) {
    Logbook *logbook = logbook_new(reporter);
    logbook->pages = (Pages){arena_text(&logbook->arena, slice_of(session)),
                             {id_make(&logbook->arena, SOURCE_PREFIX, random_digest())}};
    return logbook;
}

void logbook_close(Logbook *logbook) {
    if (logbook) {
        logbook->closed = true;
        stir(logbook->reporter);
    }
}

static Decision *find_like(const Logbook *logbook, const Decision *decision) {
    EACH (known, logbook->pages.open) {
        if (known->port == decision->port && text_equal(known->host, decision->host) &&
            text_equal(known->event, decision->event) &&
            text_equal(known->secret, decision->secret) &&
            text_equal(known->reason, decision->reason)) {
            return known;
        }
    }
    return NULL;
}

static bool has_room(const Logbook *logbook, bool refused) {
    size_t count = 0;
    EACH (known, logbook->pages.open) {
        count += text_empty(known->reason) != refused;
    }
    return count < (refused ? REFUSED_KINDS_MAX : ALLOWED_KINDS_MAX);
}

static bool is_novel(Logbook *logbook, const Decision *decision) {
    SCOPED(Arena) arena = {0};
    const char *kind =
        arena_printf(&arena, "%s %s %" PRId64 " %s %s", decision->event, decision->host,
                     decision->port, decision->secret, decision->reason);
    bool novel = logbook->kinds.count < NOVELTIES_MAX && !map_get(&logbook->kinds, kind);
    if (novel) {
        map_put(&logbook->kinds, kind, logbook);
    }
    return novel;
}

static Decision *add_kind(Logbook *logbook, const Decision *decision) {
    Arena *arena = &logbook->arena;
    if (!logbook->pages.open.count) {
        logbook->report_by = deadline_in(REPEATS_MS);
    }
    Decision *added = ARRAY_PUSH(arena, &logbook->pages.open);
    *added = (Decision){decision->event,
                        arena_text(arena, slice_of(decision->host)),
                        decision->port,
                        arena_text(arena, slice_of(decision->secret)),
                        arena_text(arena, slice_of(decision->reason)),
                        arena_text(arena, slice_of(decision->message)),
                        .first_ms = clock_now_ms()};
    if (is_novel(logbook, added)) {
        logbook->report_by = deadline_in(0);
    }
    return added;
}

bool logbook_note(Logbook *logbook, Decision decision, Error *err) {
    bool refused = !text_empty(decision.reason);
    Decision *known = find_like(logbook, &decision);
    if (!known && !has_room(logbook, refused)) {
        if (!refused) {
            return fail(err, ERR_TOO_MANY_HOSTS,
                        "the sandbox has reached over %d different hosts in a short time; try "
                        "again in a minute",
                        ALLOWED_KINDS_MAX);
        }
        decision.host = OTHER_HOSTS;
        decision.port = 0;
        known = find_like(logbook, &decision);
    }
    Decision *entry = known ? known : add_kind(logbook, &decision);
    entry->count++;
    entry->last_ms = clock_now_ms();
    logbook->unsaved = true;
    if (!known) {
        stir(logbook->reporter);
        save(logbook);
    }
    return true;
}

static ReportedEvent event_of(const Decision *decision, Arena *arena) {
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

static void post(Logbook *logbook) {
    SCOPED(Arena) arena = {0};
    Report report = {logbook->reporter->driver, logbook->pages.mark};
    EACH (decision, logbook->pages.sent) {
        *ARRAY_PUSH(&arena, &report.events) = event_of(decision, &arena);
    }
    queue_post(logbook->reporter->queue, INBOX_STREAM,
               &(Envelope){KIND_REPORT, logbook->pages.session,
                           .body = wire_encode_in(&arena, &WIRE_REPORT, &report)});
    logbook->resend_ms =
        min_int(max_int(2 * logbook->resend_ms, FIRST_RESEND_MS), LONGEST_RESEND_MS);
    logbook->resend_at = deadline_in(logbook->resend_ms);
}

static void attend(Logbook *logbook) {
    Pages *pages = &logbook->pages;
    if (!pages->sent.count && pages->open.count &&
        (logbook->closed || !deadline_left_ms(logbook->report_by))) {
        pages->sent = pages->open;
        pages->open = (Decisions){0};
        pages->mark.number++;
        logbook->resend_at = deadline_in(0);
        logbook->resend_ms = 0;
        logbook->unsaved = true;
    }
    save(logbook);
    if (pages->sent.count && !deadline_left_ms(logbook->resend_at)) {
        post(logbook);
    }
}

/* Only this frees a logbook while the reporter runs, so it may wait as it walks them. */
static void attend_all(Reporter *reporter) {
    reporter->busy = false;
    for (ListNode *node = reporter->logbooks.first; node;) {
        Logbook *logbook = LIST_ITEM(node, Logbook, node);
        attend(logbook);
        node = node->next;
        if (!is_blank(logbook) || logbook->unsaved) {
            reporter->busy = true;
        } else if (logbook->closed) {
            logbook_free(logbook);
        }
    }
}

static void keep_reporting(void *arg) {
    Reporter *reporter = arg;
    do {
        attend_all(reporter);
    } while ((reporter->busy || cond_wait(&reporter->stirred, NO_DEADLINE, IGNORE_ERROR)) &&
             fiber_sleep(ROUND_MS, IGNORE_ERROR));
}

void reporter_confirm(Reporter *reporter, Slice body) {
    SCOPED(Arena) arena = {0};
    const ReportMark *mark = wire_decode(&arena, &WIRE_REPORT_MARK, body, IGNORE_ERROR);
    LIST_EACH (logbook, &reporter->logbooks, Logbook, node) {
        Pages *pages = &logbook->pages;
        if (mark && pages->sent.count && text_equal(mark->source, pages->mark.source) &&
            mark->number == pages->mark.number) {
            pages->sent.count = 0;
            take_pages(logbook, wire_encode_in(&arena, &WIRE_LOGBOOK_PAGES, pages));
            logbook->unsaved = true;
        }
    }
}

static void take_up(Reporter *reporter, const char *name) {
    SCOPED(Arena) arena = {0};
    SCOPED(Buf) stored = {.limit = MIB};
    const char *path = path_join(&arena, reporter->folder, name);
    Logbook *logbook = logbook_new(reporter);
    logbook->closed = true;
    /* Under another name, it is a replacement that a crash cut short. */
    if (file_read(path, &stored, IGNORE_ERROR) && !(take_pages(logbook, buf_slice(&stored)) &&
                                                    text_equal(logbook->pages.mark.source, name))) {
        path_remove(path, IGNORE_ERROR);
        logbook_free(logbook);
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
        take_up(reporter, *name);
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
    LIST_EACH (logbook, &reporter->logbooks, Logbook, node) {
        attend(logbook);
        logbook_free(logbook);
    }
    free(reporter->folder);
    free(reporter);
}
