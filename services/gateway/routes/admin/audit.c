/* The routes by which admins read and check the logs. */
#include "common/base/log.h"
#include "services/gateway/app/audit_export.h"
#include "services/gateway/routes/handlers.h"
#include "services/gateway/store/logs.h"
#include "services/shared/audit/verifier.h"

#define SENT_AT_ONCE_BYTES (64 * KIB)
#define HEADS_MAX 10000

bool get_audit_events(Call *call) {
    int64_t after = 0;
    LogHead head;
    LogRows rows = {0};
    if (!query_int(call, "after", (Range){0, INT64_MAX}, &after) ||
        !audit_await_chained(call->db) || !audit_head(call->db, ADMIN_LOG, &head) ||
        !audit_rows(call->db, ADMIN_LOG, after, head.seq, &rows)) {
        return false;
    }
    SCOPED(Buf) body = {0};
    buf_add(&body, S("{\"events\":["));
    EACH (row, rows) {
        buf_add_text(&body, row == rows.items ? "" : ",");
        buf_add(&body, row->payload);
        after = row->seq;
    }
    buf_printf(&body, "],\"has_more\":%s}\n", after < head.seq ? "true" : "false");
    http_respond(call->http, 200, "application/json", buf_slice(&body));
    return true;
}

/* Fills in all but where the lines go. */
static bool prepare_export(Call *call, Slice log, ExportSpec *out) {
    Gateway *gateway = call->gateway;
    if (gateway->keys.count == 0) {
        return fail_status(call, 501, "misconfigured", "the gateway needs ENCRYPTION_KEY for this");
    }
    *out = (ExportSpec){gateway->database, &gateway->blobs, chain_key(&gateway->keys.items[0]),
                        arena_text(call->arena, log)};
    LogHead head = {.exists = log.len == 0};
    if (log.len && slice_is_word(log, "_") && !audit_head(call->db, out->log, &head)) {
        return false;
    }
    if (!head.exists) {
        return fail(call->err, ERR_NOT_FOUND, "there is no such log; name a session, or \"admin\"");
    }
    return true;
}

typedef struct {
    HttpRequest *http;
    Buf unsent;
} ExportDownload;

static bool flush(ExportDownload *download, Error *err) {
    bool sent =
        !download->unsent.len || http_send(download->http, buf_slice(&download->unsent), err);
    buf_clear(&download->unsent);
    return sent;
}

static bool send_line(void *arg, Slice line, Error *err) {
    ExportDownload *download = arg;
    buf_add(&download->unsent, line);
    buf_add_byte(&download->unsent, '\n');
    return download->unsent.len < SENT_AT_ONCE_BYTES || flush(download, err);
}

bool get_audit_export(Call *call) {
    ExportSpec spec;
    if (!prepare_export(call, http_query(call->http, "log"), &spec) ||
        !call_audit(call, "audit.exported",
                    json_pack("{so}", "log", json_text_or_null(spec.log))) ||
        !audit_await_chained(call->db)) {
        return false;
    }
    ExportDownload download = {call->http};
    spec.take = send_line;
    spec.arg = &download;
    http_set_header(call->http, "Content-Type", "application/x-ndjson");
    http_begin(call->http, 200, HTTP_UNKNOWN_LENGTH);
    bool whole = audit_export(&spec, call->err) && flush(&download, call->err);
    if (!whole) {
        log_warn("an export of the audit log was cut off: %s", call->err->message);
    }
    http_end(call->http, whole);
    buf_free(&download.unsent);
    return true;
}

bool post_audit_verify(Call *call) {
    Slice log;
    ExportSpec spec;
    if (!field_text(call->body, "log", false, ID_MAX_BYTES, &log) ||
        !prepare_export(call, log, &spec)) {
        return false;
    }
    OWNED(Verifier) verifier = verifier_new(call->gateway->keys);
    spec.take = verifier_take;
    spec.arg = verifier;
    return audit_export(&spec, call->err) && respond_json(call, 200, verifier_finish(verifier));
}

static bool read_heads(Call *call, const json_t *heads, Strings *logs) {
    bool valid = json_is_array(heads) && json_array_size(heads) <= HEADS_MAX;
    for (size_t i = 0; valid && i < json_array_size(heads); i++) {
        const json_t *head = json_array_get(heads, i);
        Slice log = json_slice_at(head, "log");
        valid = log.len && slice_is_word(log, "_") && json_is_integer(json_at(head, "head.seq")) &&
                json_int_at(head, "head.seq") >= 0 && json_is_string(json_at(head, "head.mac"));
        strings_add(call->arena, logs, log.data);
    }
    if (!valid) {
        return refuse(call->ctx, "heads", "must be a list of at most %d of an export's head lines",
                      HEADS_MAX);
    }
    return true;
}

/* Adds to `faults` unless the log still has that head in it, or was deleted with it. */
static bool compare(Call *call, const char *log, const json_t *exported, const json_t *deleted,
                    json_t *faults) {
    SCOPED(Arena) arena = {0};
    Db db = {call->db.pool, &arena, call->err};
    int64_t seq = json_int_at(exported, "seq");
    LogRows rows = {0};
    LogHead head;
    if (!audit_rows(db, log, seq - 1, seq, &rows) || !audit_head(db, log, &head)) {
        return false;
    }
    const char *mac = rows.count ? rows.items[0].mac : "";
    if (!head.exists) {
        head.last_seq = json_int_at(deleted, "seq");
        mac = json_text_at(head.last_seq > seq ? exported : deleted, "mac");
    }
    if (head.last_seq < seq) {
        json_array_append_new(faults,
                              audit_fault(log, head.last_seq + 1, "missing",
                                          "is missing, as are all after it that were exported"));
    } else if (seq && !text_equal(mac, json_text_at(exported, "mac"))) {
        json_array_append_new(faults,
                              audit_fault(log, seq, "altered", "is not the one that was exported"));
    }
    return true;
}

bool post_audit_compare(Call *call) {
    const json_t *heads = field_at(call->body, "heads");
    Strings logs = {0};
    OWNED(json_t) deleted = read_heads(call, heads, &logs) && audit_await_chained(call->db)
                                ? audit_deleted_heads(call->db, logs)
                                : NULL;
    OWNED(json_t) faults = json_array();
    for (size_t i = 0; deleted && i < logs.count; i++) {
        if (!compare(call, logs.items[i], json_at(json_array_get(heads, i), "head"),
                     json_object_get(deleted, logs.items[i]), faults)) {
            return false;
        }
    }
    return deleted &&
           respond_json(call, 200,
                        json_pack("{sb sO}", "ok", json_array_size(faults) == 0, "faults", faults));
}
