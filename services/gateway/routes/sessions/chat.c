/* The AI SDK's chat protocol. Of the client's history, only the last message is read. */
#include "proto/session/inputs.h"
#include "services/gateway/app/sessions.h"
#include "services/gateway/auth/access.h"
#include "services/gateway/routes/routes.h"
#include "services/gateway/watch/ui_stream.h"

#define BODY_MAX_BYTES (32 * MIB) /* clients send the whole history */

/* The log is searched backwards. If the run is not in it yet, its end will do. */
static const char START_OF_RUN[] =
    "SELECT coalesce((SELECT seq - 1 FROM events WHERE session_id = $1 AND type = 'run.queued'"
    "    AND position(convert_to($2, 'UTF8') IN payload) > 0 ORDER BY seq DESC LIMIT 1), log_seq)"
    " FROM sessions WHERE id = $1";

static const char OPEN_TURN[] =
    "SELECT id FROM runs WHERE session_id = $1 AND finished_at IS NULL AND parent_id IS NULL"
    " AND workflow = '" WORKFLOW_AGENT "' ORDER BY number DESC LIMIT 1";

static const char LAST_TURNS[] =
    "SELECT id FROM runs WHERE session_id = $1 AND parent_id IS NULL"
    " AND workflow = '" WORKFLOW_AGENT "' ORDER BY number DESC LIMIT 2";

static const char *derived_id(Call *call, const char *prefix, const char *from, const char *name) {
    return id_make(call->arena, prefix,
                   sha256(slice_of(arena_printf(call->arena, "chat %s %s", from, name))));
}

static bool names_session(const char *chat) {
    return slice_starts_with(slice_of(chat), S("ses_"));
}

/* Clients make up a chat's id, so it means something only among one user's. */
static const char *session_of(Call *call, const char *chat) {
    return names_session(chat) ? chat : derived_id(call, "ses", call->caller.user, chat);
}

static bool stream_run(Call *call, const char *run) {
    OWNED(PGresult) start = pg_query(call->gateway->database, START_OF_RUN,
                                     PG_PARAMS(pg_text(call->id), pg_text(run)), &call->err);
    if (!PQntuples(start)) {
        return start && fail(&call->err, ERR_NOT_FOUND, "there is no session %s", call->id);
    }
    AccessClaim claim = access_claim(call, MAY_VIEW);
    if (!check_stream_room(call, claim)) {
        return false;
    }
    http_set_header(call->http, "X-Vercel-AI-UI-Message-Stream", "v1");
    respond_stream(call, claim, pg_next_int(&(PgRow){start}),
                   (StreamOptions){.format = ui_stream_new(call->id, run)});
    return true;
}

/* Puts it in the fields that a message to a session has. */
static bool take_last_message(Call *call, const char **id) {
    const json_t *messages = json_at(call->body, "messages");
    const json_t *last = json_array_size(messages)
                             ? json_array_get(messages, json_array_size(messages) - 1)
                             : json_at(call->body, "message");
    const json_t *parts = json_at(last, "parts");
    SCOPED(Buf) text = {0};
    json_t *images = json_array();
    for (size_t i = 0; i < json_array_size(parts); i++) {
        const json_t *part = json_array_get(parts, i);
        if (text_equal(json_text_at(part, "type"), "text")) {
            buf_add_text(&text, text.len ? "\n\n" : "");
            buf_add(&text, json_slice_at(part, "text"));
        } else if (text_equal(json_text_at(part, "type"), "file")) {
            json_array_append(images, json_at(part, "url"));
        }
    }
    json_object_set_new(call->body, "images", images);
    json_object_set_new(call->body, "text", json_text(buf_slice(&text)));
    json_object_del(call->body, "steer");
    *id = json_text_at(last, "id");
    return (text_equal(json_text_at(last, "role"), "user") && slice_trim(buf_slice(&text)).len) ||
           fail(&call->err, ERR_INVALID, "must end with a user's message that has text") ||
           call_refuse(call, "messages");
}

static bool find_or_make_session(Call *call, const char *chat) {
    call->id = session_of(call, chat);
    if (names_session(chat) || session_select(call->gateway->database, call->id, call->arena,
                                              &(StoredSession){0}, &call->err)) {
        return access_session(call, call->id, MAY_PROMPT);
    }
    SessionState state;
    Creation creation = {call->id, call->caller.user, sha256(slice_of(chat))};
    return error_is(&call->err, ERR_NOT_FOUND) && call_new_session(call, &state) &&
           call_publish(call, &state) && create_session(call, &creation, &state, (Origin){0});
}

/*
 * An edit may bring back words that the message once had, so it is named after the turn before it
 * too. It is a retry only if it is the latest turn.
 */
static const char *run_of_edit(Call *call, const char *first_time) {
    OWNED(PGresult) turns =
        pg_query(call->gateway->database, LAST_TURNS, PG_PARAMS(pg_text(call->id)), &call->err);
    if (!turns) {
        return NULL;
    }
    const char *last = PQntuples(turns) > 0 ? pg_next_text(&(PgRow){turns, 0}) : "";
    const char *before = PQntuples(turns) > 1 ? pg_next_text(&(PgRow){turns, 1}) : "";
    bool retries = text_equal(last, first_time) ||
                   text_equal(last, derived_id(call, "run", before, first_time));
    return retries ? arena_text(call->arena, slice_of(last))
                   : derived_id(call, "run", last, first_time);
}

/* The same message again is a retry, which gets the first answer; unless it asks for another. */
static const char *choose_run(Call *call, const char *message) {
    if (!*message || text_equal(json_text_at(call->body, "trigger"), "regenerate-message")) {
        return id_make(call->arena, "run", random_digest());
    }
    const json_t *images = json_at(call->body, "images");
    const char *said =
        arena_printf(call->arena, "%s %s%s", message, json_text_at(call->body, "text"),
                     json_array_size(images) ? json_dump_in(call->arena, images).data : "");
    const char *run = derived_id(call, "run", call->id, said);
    /* The SDK names the message when it edits it, but also when it sends it again. */
    return text_equal(json_text_at(call->body, "messageId"), message) ? run_of_edit(call, run)
                                                                      : run;
}

bool post_chat(Call *call) {
    if (!http_read_body(call->http, BODY_MAX_BYTES)) {
        return true;
    }
    const char *chat = NULL;
    const char *message = NULL;
    NewRun run;
    if (!call_parse_body(call) || !call_string(call, "id", true, ID_MAX_BYTES, &chat) ||
        !take_last_message(call, &message) || !find_or_make_session(call, chat) ||
        !call_turn(call, &run)) {
        return false;
    }
    Creation creation = {choose_run(call, message), call->caller.user};
    return creation.id && start_run(call, &creation, &run) && stream_run(call, creation.id);
}

bool get_chat_stream(Call *call) {
    call->id = session_of(call, call->id);
    bool visible = access_session(call, call->id, MAY_VIEW);
    OWNED(PGresult) open = visible ? pg_query(call->gateway->database, OPEN_TURN,
                                              PG_PARAMS(pg_text(call->id)), &call->err)
                                   : NULL;
    if (PQntuples(open)) {
        return stream_run(call, pg_next_text(&(PgRow){open}));
    }
    if (!open && !error_is(&call->err, ERR_NOT_FOUND)) {
        return false;
    }
    http_begin(call->http, 204, 0);
    http_end(call->http, true);
    return true;
}
