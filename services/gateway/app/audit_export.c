#include "services/gateway/app/audit_export.h"

#include "common/blob/parts.h"
#include "common/crypto/encoding.h"
#include "common/io/file.h"
#include "services/gateway/store/logs.h"

#define PIECE_BYTES (256 * KIB)

typedef struct {
    const ExportSpec *spec;
    Hasher *sealed;
    /* The rest concern the log that is being written. */
    const char *log;
    const char *patch; /* This is the last one that was written. */
    int64_t seq;
    Buf mac;
    Arena arena;
} Export;

static void export_free(Export *export) {
    hasher_free(export->sealed);
    buf_free(&export->mac);
    arena_free(&export->arena);
}
DEFINE_SCOPED(Export, export_free)

static bool write_line(Export *export, json_t *stolen, bool sealed, Error *err) {
    OWNED(json_t) object = stolen;
    SCOPED(Buf) line = {0};
    json_write(&line, object);
    if (sealed) {
        hasher_add(export->sealed, buf_slice(&line));
    }
    return export->spec->take(export->spec->arg, buf_slice(&line), err);
}

static bool write_piece(Export *export, Slice piece, Error *err) {
    SCOPED(Buf) encoded = {0};
    bool is_text = utf8_valid(piece);
    base64_encode(&encoded, is_text ? S("") : piece);
    return write_line(export,
                      json_pack("{ss ss so}", "log", export->log, "patch", export->patch,
                                is_text ? "text" : "base64",
                                json_text(is_text ? piece : buf_slice(&encoded))),
                      false, err);
}

/* A patch that is lost or damaged is left out, which is for the verifier to notice. */
static bool write_patch(Export *export, Error *err) {
    SCOPED(Fd) fd = parts_open(export->spec->blobs, export->patch, NULL, err);
    if (fd < 0) {
        return error_is(err, ERR_NOT_FOUND) || error_is(err, ERR_BLOB_DAMAGED);
    }
    for (;;) {
        SCOPED(Buf) piece = {0};
        if (!fd_read(fd, &piece, PIECE_BYTES, err)) {
            return false;
        }
        if (piece.len == 0) {
            return true;
        }
        if (!write_piece(export, buf_slice(&piece), err)) {
            return false;
        }
    }
}

static bool write_event(Export *export, const LogRow *row, Arena *arena, Error *err) {
    OWNED(json_t) envelope = json_pack("{ss sI ss ss ss}", "log", export->log, "seq", row->seq,
                                       "type", row->type, "key_id", row->key_id, "mac", row->mac);
    SCOPED(Buf) line = {0};
    json_write(&line, envelope);
    buf_truncate(&line, line.len - 1);
    buf_add(&line, S(AUDIT_EVENT_MARK));
    /* Only an altered event has a line break, and it must stay one line and stay altered. */
    Slice rest = row->payload;
    while (slice_contains(rest, S("\n"))) {
        buf_add(&line, slice_split(&rest, '\n'));
        buf_add_byte(&line, '\t');
    }
    buf_add(&line, rest);
    buf_add_byte(&line, '}');
    export->seq = row->seq;
    buf_set(&export->mac, slice_of(row->mac));
    const char *patch = audit_patch_of(row->type, row->payload, arena);
    bool is_new = *patch && !text_equal(patch, export->patch);
    export->patch = is_new ? arena_text(&export->arena, slice_of(patch)) : export->patch;
    return export->spec->take(export->spec->arg, buf_slice(&line), err) &&
           (!is_new || write_patch(export, err));
}

static bool write_events(Export *export, int64_t last, Error *err) {
    for (int64_t after = INT64_MIN; after < last; after = export->seq) {
        SCOPED(Arena) arena = {0};
        LogRows rows = {0};
        if (!audit_rows(db_of(export->spec->database, &arena, err), export->log, after, last,
                        &rows)) {
            return false;
        }
        if (rows.count == 0) {
            break;
        }
        EACH (row, rows) {
            if (!write_event(export, row, &arena, err)) {
                return false;
            }
        }
    }
    return true;
}

static bool write_log(Export *export, const char *log, Error *err) {
    PgPool *database = export->spec->database;
    arena_free(&export->arena);
    buf_clear(&export->mac);
    export->log = log;
    export->patch = "";
    export->seq = 0;
    LogHead head;
    LogHead later = {.exists = true};
    if (!audit_head(db_of(database, &export->arena, err), log, &head) ||
        !write_events(export, head.last_seq, err) ||
        (export->seq < head.seq &&
         !audit_head(db_of(database, &export->arena, err), log, &later))) {
        return false;
    }
    if (!later.exists) {
        head = (LogHead){export->seq, buf_text(&export->mac)}; /* It was deleted meanwhile. */
    }
    return write_line(
        export, json_pack("{ss s{sI ss}}", "log", log, "head", "seq", head.seq, "mac", head.mac),
        true, err);
}

/* The admins' log comes last, so that it has the deletions that happened meanwhile. */
static bool write_all(Export *export, Error *err) {
    SCOPED(Buf) last = {0};
    for (;;) {
        SCOPED(Arena) arena = {0};
        const char *log =
            audit_next_log(db_of(export->spec->database, &arena, err), buf_text(&last));
        if (!log || !*log) {
            return log && write_log(export, ADMIN_LOG, err);
        }
        if (!write_log(export, log, err)) {
            return false;
        }
        buf_set(&last, slice_of(log));
    }
}

bool audit_export(const ExportSpec *spec, Error *err) {
    SCOPED(Export) export = {spec, hasher_new()};
    json_t *first = json_pack("{ss si so}", "format", AUDIT_FORMAT, "version", AUDIT_VERSION, "at",
                              json_time(clock_now_ms()));
    if (!write_line(&export, first, true, err) ||
        !(*spec->log ? write_log(&export, spec->log, err) : write_all(&export, err))) {
        return false;
    }
    const char *seal = audit_seal(&spec->key, export.sealed, &export.arena);
    return write_line(&export, json_pack("{ss ss}", "seal", seal, "key_id", spec->key.id), false,
                      err);
}
