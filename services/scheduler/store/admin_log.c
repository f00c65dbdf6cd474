#include "services/scheduler/store/admin_log.h"

#include "common/pg/rows.h"
#include "proto/messages/live.h"

#define OPERATOR "operator"
#define AT_ONCE 256

static const char PENDING[] = "SELECT number, type, done_by, created_at, data::text"
                              " FROM admin_actions ORDER BY number LIMIT $1";

/* The first `seq` decides a race: whoever gets it in adds the rest. */
static const char APPEND[] =
    "WITH made AS ("
    "  SELECT * FROM unnest($1, $2, $3, $4) AS n (seq, type, payload, mac)"
    "), first AS ("
    "  INSERT INTO admin_events (seq, type, payload, mac, key_id)"
    "  SELECT *, $5 FROM made WHERE seq = $1[1] ON CONFLICT DO NOTHING RETURNING seq"
    "), rest AS ("
    "  INSERT INTO admin_events (seq, type, payload, mac, key_id)"
    "  SELECT made.*, $5 FROM made JOIN first ON made.seq > first.seq"
    ") DELETE FROM admin_actions USING first WHERE number = ANY($6)";

bool admin_head_read(PgPool *database, Arena *arena, AdminHead *out, Error *err) {
    OWNED(PGresult) last = pg_query(
        database, "SELECT seq, mac FROM admin_events ORDER BY seq DESC LIMIT 1", PG_NO_PARAMS, err);
    *out = (AdminHead){0, S("")};
    if (PQntuples(last)) {
        PgRow row = {last};
        out->seq = pg_next_int(&row);
        out->mac = row_bytes(&row, arena);
    }
    return last != NULL;
}

/* Makes the next event, and returns its payload. Steals `data`. */
static Slice admin_head_advance(AdminHead *head, const ChainKey *key, const char *type,
                                int64_t at_ms, json_t *data, Arena *arena) {
    Slice payload = live_event(arena, ++head->seq, type, at_ms, NULL, data).json;
    Digest mac = chain_link(key, ADMIN_LOG, head->seq, head->mac, payload);
    head->mac = arena_copy(arena, digest_slice(&mac));
    return payload;
}

/* Whatever a row holds, it is logged, so that it cannot hold up those behind it. */
static json_t *data_of(Slice stored, const char *by) {
    OWNED(json_t) data = json_parse(stored, IGNORE_ERROR);
    bool fits = json_is_object(data) && json_depth(data) <= JSON_MAX_DEPTH / 2;
    json_t *shown = fits ? STEAL(data) : json_pack("{so}", "json", json_text(stored));
    json_object_set_new(shown, "by", json_text(slice_of(by)));
    return shown;
}

/*
 * The head is read before the actions. So if another scheduler has logged any of those, it has
 * also taken the `seq` that comes next here.
 */
static bool append_some(PgPool *database, const ChainKey *key, bool *more, Error *err) {
    SCOPED(Arena) arena = {0};
    AdminHead head;
    OWNED(PGresult) pending = admin_head_read(database, &arena, &head, err)
                                  ? pg_query(database, PENDING, PG_PARAMS(pg_int(AT_ONCE)), err)
                                  : NULL;
    *more = PQntuples(pending) > 0;
    if (!*more) {
        return pending != NULL;
    }
    SCOPED(PgArray) numbers = {PG_INT};
    SCOPED(PgArray) seqs = {PG_INT};
    SCOPED(PgArray) types = {PG_TEXT};
    SCOPED(PgArray) payloads = {PG_BYTES};
    SCOPED(PgArray) macs = {PG_BYTES};
    ROW_EACH (row, pending) {
        pg_array_add(&numbers, pg_int(pg_next_int(&row)));
        const char *type = pg_next_text(&row);
        const char *by = pg_next_text(&row);
        int64_t at_ms = pg_next_time(&row);
        json_t *data = data_of(pg_next_bytes(&row), by);
        pg_array_add(&payloads,
                     pg_bytes(admin_head_advance(&head, key, type, at_ms, data, &arena)));
        pg_array_add(&seqs, pg_int(head.seq));
        pg_array_add(&types, pg_text(type));
        pg_array_add(&macs, pg_bytes(head.mac));
    }
    OWNED(PGresult) appended =
        pg_query(database, APPEND,
                 PG_PARAMS(pg_array(&seqs), pg_array(&types), pg_array(&payloads), pg_array(&macs),
                           pg_text(key->id), pg_array(&numbers)),
                 err);
    return appended != NULL;
}

bool admin_log_catch_up(PgPool *database, const ChainKey *key, Error *err) {
    for (bool more = true; more;) {
        if (!append_some(database, key, &more, err)) {
            return false;
        }
    }
    return true;
}

bool command_was_logged(PgPool *database, const char *id, bool *logged, Error *err) {
    OWNED(PGresult) found = pg_query(database, "SELECT FROM admin_events WHERE command = $1",
                                     PG_PARAMS(pg_text(id)), err);
    *logged = PQntuples(found) > 0;
    return found != NULL;
}

/* Nothing happens unless the event is the next in the chain. */
static const char APPLY[] =
    "WITH logged AS ("
    "  INSERT INTO admin_events (seq, type, payload, key_id, mac, command)"
    "  VALUES ($1, $2, $3, $4, $5, $6) ON CONFLICT DO NOTHING RETURNING seq"
    "), switched_on AS ("
    "  INSERT INTO switches SELECT $7 FROM logged WHERE $7 IS NOT NULL ON CONFLICT DO NOTHING"
    "), switched_off AS ("
    "  DELETE FROM switches USING logged WHERE name = $8"
    "), asked AS ("
    "  INSERT INTO inputs (session_id, kind, run_id, created_by, body)"
    "  SELECT $9, $10, $11, '" OPERATOR "', $12 FROM logged WHERE $9 IS NOT NULL"
    ") SELECT seq FROM logged";

bool command_commit(PgPool *database, const ChainKey *key, const OperatorCommand *command,
                    AdminHead *head, const char *refusal, Error *err) {
    SCOPED(Arena) arena = {0};
    const char *type = arena_printf(&arena, "operator.%s", command->action);
    json_t *data = json_pack("{ss ss so}", "target", command->target, "by", OPERATOR, "refusal",
                             json_text_or_null(refusal));
    Slice payload = admin_head_advance(head, key, type, clock_now_ms(), data, &arena);
    OWNED(PGresult) logged = pg_query(
        database, APPLY,
        PG_PARAMS(pg_int(head->seq), pg_text(type), pg_bytes(payload), pg_text(key->id),
                  pg_bytes(head->mac), pg_text(command->id), pg_text(command->switch_on),
                  pg_text(command->switch_off), pg_text(command->session), pg_text(command->action),
                  pg_text(command->target), pg_bytes(command->input)),
        err);
    if (!logged) {
        return false;
    }
    if (!PQntuples(logged)) {
        return fail_transient(err, ERR_UNAVAILABLE, "it lost a race");
    }
    return true;
}
