#include "services/shared/audit/verifier.h"

#include "common/crypto/encoding.h"

#define MISSING "missing"

/* The log whose lines are coming. */
typedef struct {
    const char *id; /* It is NULL between two logs. */
    int64_t seq;    /* This numbers its last sound event. */
    Digest mac;
    Buf patch;           /* An event named this patch last. */
    Hasher *patch_bytes; /* It hashes the patch while its pieces are coming. */
    const char *problem; /* This is the first that was found. */
    const char *message;
    int64_t problem_seq;
    Arena arena;
} Log;

struct Verifier {
    ChainKey keys[KEYS_MAX];
    size_t key_count;
    Hasher *sealed; /* It is NULL until the first line has come. */
    bool ended;
    int64_t log_count;
    int64_t event_count;
    int64_t fault_count;
    json_t *faults;
    Log log;
};

Verifier *verifier_new(Keys keys) {
    Verifier *verifier = NEW(Verifier);
    EACH (key, keys) {
        verifier->keys[verifier->key_count++] = chain_key(key);
    }
    verifier->faults = json_array();
    return verifier;
}

static void log_clear(Log *log) {
    buf_free(&log->patch);
    hasher_free(log->patch_bytes);
    arena_free(&log->arena);
    *log = (Log){0};
}

void verifier_free(Verifier *verifier) {
    log_clear(&verifier->log);
    hasher_free(verifier->sealed);
    json_decref(verifier->faults);
    free(verifier);
}

json_t *audit_fault(const char *log, int64_t seq, const char *problem, const char *message) {
    return json_pack("{so so ss ss}", "log", json_text_or_null(log), "seq",
                     seq ? json_integer(seq) : json_null(), "problem", problem, "message", message);
}

static void report(Verifier *verifier, json_t *stolen) {
    OWNED(json_t) fault = stolen;
    if (++verifier->fault_count <= AUDIT_FAULTS_SHOWN_MAX) {
        json_array_append(verifier->faults, fault);
    }
}

static void note(Log *log, int64_t seq, const char *problem, const char *message) {
    if (!log->problem) {
        log->problem_seq = seq;
        log->problem = problem;
        log->message = message;
    }
}

static const ChainKey *key_named(const Verifier *verifier, const char *id) {
    for (size_t i = 0; i < verifier->key_count; i++) {
        if (text_equal(verifier->keys[i].id, id)) {
            return &verifier->keys[i];
        }
    }
    return NULL;
}

static void end_patch(Log *log) {
    SCOPED(Arena) arena = {0};
    OWNED(Hasher) bytes = STEAL(log->patch_bytes);
    Digest digest = bytes ? hasher_finish(bytes) : (Digest){0};
    if (bytes && !text_equal(digest_hex(&digest, &arena), buf_text(&log->patch))) {
        note(log, log->seq, "patch", "names a patch that is missing or has been altered");
    }
}

static void end_log(Verifier *verifier) {
    Log *log = &verifier->log;
    if (log->problem) {
        report(verifier, audit_fault(log->id, log->problem_seq, log->problem, log->message));
    }
    verifier->log_count++;
    log_clear(log);
}

/* The lines of a log that come after its head find it begun anew, and are faults of that. */
static void turn_to(Verifier *verifier, const char *id) {
    Log *log = &verifier->log;
    if (log->id && !text_equal(log->id, id)) {
        note(log, log->seq + 1, MISSING, "or the log's head is missing");
        end_log(verifier);
    }
    log->id = log->id || !id ? log->id : arena_text(&log->arena, slice_of(id));
}

/* Where the event itself says that it belongs; 0 if it does not say. */
static int64_t own_seq(Slice payload) {
    int64_t seq = 0;
    bool says = slice_take_prefix(&payload, S("{\"seq\":")) &&
                slice_to_int(slice_split(&payload, ','), &seq);
    return says ? seq : 0;
}

static bool has_type(Slice payload, const char *type, Arena *arena) {
    slice_split(&payload, ',');
    return slice_starts_with(payload, slice_of(arena_printf(arena, "\"type\":\"%s\",", type)));
}

static void check_link(Verifier *verifier, const json_t *row, Slice payload) {
    SCOPED(Arena) arena = {0};
    Log *log = &verifier->log;
    int64_t seq = log->seq + 1;
    const char *type = json_text_at(row, "type");
    const ChainKey *key = key_named(verifier, json_text_at(row, "key_id"));
    if (!key) {
        note(log, seq, "unknown_key", "was chained with a key that is not in ENCRYPTION_KEY");
        return;
    }
    Digest mac = chain_link(key, log->id, seq, log->seq ? digest_slice(&log->mac) : S(""), payload);
    if (!text_equal(digest_hex(&mac, &arena), json_text_at(row, "mac")) ||
        !has_type(payload, type, &arena)) {
        note(log, seq, "altered", "has been altered");
        return;
    }
    log->seq = seq;
    log->mac = mac;
    const char *patch = audit_patch_of(type, payload, &arena);
    if (*patch && !text_equal(patch, buf_text(&log->patch))) {
        buf_set(&log->patch, slice_of(patch));
        log->patch_bytes = hasher_new();
    }
}

static void take_event(Verifier *verifier, const json_t *row, Slice payload) {
    Log *log = &verifier->log;
    int64_t expected = log->seq + 1;
    int64_t placed = json_int_at(row, "seq");
    int64_t own = own_seq(payload);
    own = own ? own : placed;
    verifier->event_count++;
    end_patch(log);
    if (text_equal(log->problem, MISSING) && own == log->problem_seq) {
        log->problem = NULL; /* The patch has turned up. */
        note(log, own, "moved", "has been moved");
    } else if (log->problem) {
        return;
    } else if (own > expected) {
        note(log, expected, MISSING, "is missing");
    } else if (own < expected || placed != expected) {
        note(log, own, "moved", "has been moved or repeated");
    } else {
        check_link(verifier, row, payload);
    }
}

static void take_piece(Log *log, const json_t *row) {
    SCOPED(Buf) piece = {0};
    buf_add(&piece, json_slice_at(row, "text"));
    if (log->patch_bytes && base64_decode(&piece, json_slice_at(row, "base64"))) {
        hasher_add(log->patch_bytes, buf_slice(&piece));
    } else {
        note(log, log->seq, "patch", "is followed by a patch that it does not name");
    }
}

static void take_head(Verifier *verifier, const json_t *head) {
    Log *log = &verifier->log;
    int64_t seq = json_int_at(head, "seq");
    end_patch(log);
    if (seq > log->seq) {
        note(log, log->seq + 1, MISSING, "is missing, as are all after it");
    } else if (seq < log->seq || (seq && !text_equal(json_text_at(head, "mac"),
                                                     digest_hex(&log->mac, &log->arena)))) {
        note(log, log->seq, "head", "is the last, but the log's head says otherwise");
    }
    end_log(verifier);
}

static void take_seal(Verifier *verifier, const json_t *row) {
    SCOPED(Arena) arena = {0};
    const ChainKey *key = key_named(verifier, json_text_at(row, "key_id"));
    turn_to(verifier, NULL);
    verifier->ended = true;
    if (!key) {
        report(verifier, audit_fault(NULL, 0, "unknown_key",
                                     "was sealed with a key that is not in ENCRYPTION_KEY"));
    } else if (!text_equal(audit_seal(key, verifier->sealed, &arena), json_text_at(row, "seal"))) {
        report(verifier,
               audit_fault(NULL, 0, "seal", "has had a log taken out, put in or cut short"));
    }
}

static bool take_first(Verifier *verifier, const json_t *row, Slice line, Error *err) {
    if (!text_equal(json_text_at(row, "format"), AUDIT_FORMAT)) {
        return fail(err, ERR_INVALID, "this is not how `outboard audit export` begins a file");
    }
    if (json_int_at(row, "version") != AUDIT_VERSION) {
        return fail(err, ERR_INVALID, "the export needs a newer release");
    }
    verifier->sealed = hasher_new();
    hasher_add(verifier->sealed, line);
    return true;
}

bool verifier_take(void *arg, Slice line, Error *err) {
    Verifier *verifier = arg;
    size_t mark = slice_find(line, S(AUDIT_EVENT_MARK));
    Slice payload = mark == NOT_FOUND ? S("") : slice_skip(line, mark + S(AUDIT_EVENT_MARK).len);
    slice_take_suffix(&payload, S("}"));
    SCOPED(Buf) envelope = {0};
    buf_add(&envelope, slice_head(line, mark));
    buf_add_text(&envelope, mark == NOT_FOUND ? "" : "}");
    OWNED(json_t) row = json_parse(buf_slice(&envelope), IGNORE_ERROR);
    const char *log = json_text_at(row, "log");
    if (!verifier->sealed) {
        return take_first(verifier, row, line, err);
    }
    if (verifier->ended) {
        return fail(err, ERR_INVALID, "this comes after the export's end");
    }
    if (json_at(row, "seal")) {
        take_seal(verifier, row);
        return true;
    }
    if (*log) {
        turn_to(verifier, log);
    }
    if (*log && mark != NOT_FOUND) {
        take_event(verifier, row, payload);
    } else if (*log && json_at(row, "patch")) {
        take_piece(&verifier->log, row);
    } else if (*log && json_at(row, "head")) {
        hasher_add(verifier->sealed, line);
        take_head(verifier, json_at(row, "head"));
    } else if (verifier->log.id) {
        note(&verifier->log, verifier->log.seq + 1, "altered", "cannot be read");
    } else {
        report(verifier, audit_fault(NULL, 0, "altered", "has a line that cannot be read"));
    }
    return true;
}

json_t *verifier_finish(Verifier *verifier) {
    turn_to(verifier, NULL);
    if (!verifier->ended) {
        report(verifier, audit_fault(NULL, 0, "seal", "is cut off before its end"));
    }
    JsonMember members[] = {
        {"ok", json_boolean(verifier->fault_count == 0)},
        {"logs", json_integer(verifier->log_count)},
        {"events", json_integer(verifier->event_count)},
        {"fault_count", json_integer(verifier->fault_count)},
        {"faults", json_incref(verifier->faults)},
    };
    return JSON_FROM(members);
}
