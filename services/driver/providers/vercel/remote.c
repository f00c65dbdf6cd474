#include "services/driver/providers/vercel/remote.h"

#include "proto/messages/envoy.h"

#include <inttypes.h>

#define COMPLAINT_MAX_BYTES 600
#define ID_MAX_BYTES 200
#define RECORD_MAX_BYTES (2 * ENVOY_LINE_MAX_BYTES)

void remote_free(Remote *remote) {
    json_decref(remote->request);
    buf_free(&remote->id);
    buf_free(&remote->complaint);
    buf_free(&remote->record);
    buf_free(&remote->line);
}

json_t *remote_request(const char *program, Strings args, bool sudo) {
    json_t *list = json_array();
    EACH (arg, args) {
        json_array_append_new(list, json_string(*arg));
    }
    return json_pack("{ss so s{} sb sb sb}", "command", program, "args", list, "env", "sudo", sudo,
                     "wait", true, "logs", true);
}

const char *remote_path(const Remote *remote, const char *rest, Arena *arena) {
    const char *id = api_escape(arena, buf_text(&remote->id));
    return api_session_path(arena, remote->session, arena_printf(arena, "/cmd/%s%s", id, rest));
}

/* Moves bytes to `line` up to a newline, and says whether one came. */
static bool take_line(Buf *line, Slice *bytes) {
    size_t before = bytes->len;
    Slice part = slice_split(bytes, '\n');
    buf_add(line, part);
    return part.len < before;
}

static void take_stdout(Remote *remote, Slice text) {
    while (text.len && take_line(&remote->line, &text)) {
        if (remote->on_line && !remote->line.overflowed) {
            remote->on_line(remote, buf_slice(&remote->line));
        }
        buf_clear(&remote->line);
    }
}

static void take_status(Remote *remote, const json_t *reply) {
    Slice id = json_slice_at(reply, "command.id");
    if (!remote->id.len && id.len && id.len <= ID_MAX_BYTES) {
        buf_set(&remote->id, id);
        if (remote->on_named) {
            remote->on_named(remote);
        }
    }
    if (json_is_integer(json_at(reply, "command.exitCode"))) {
        remote->exited = true;
        remote->exit_code = json_int_at(reply, "command.exitCode");
    }
}

static bool take_record(Remote *remote, Slice text, Error *err) {
    OWNED(json_t) record = json_parse_repairing(text, IGNORE_ERROR);
    const char *stream = json_text_at(record, "stream");
    Slice data = json_slice_at(record, "data");
    if (text_equal(stream, "stdout")) {
        take_stdout(remote, data);
    } else if (text_equal(stream, "stderr")) {
        buf_add(&remote->complaint, slice_head(data, COMPLAINT_MAX_BYTES - remote->complaint.len));
    } else if (text_equal(stream, "error")) {
        return fail_transient(err, ERR_PROVIDER_UNAVAILABLE, "Vercel ended a command's stream: %s",
                              json_text_at(record, "data.code"));
    } else if (!record && slice_trim(text).len) {
        return fail_transient(err, ERR_PROVIDER_UNAVAILABLE, "Vercel sent a line that is not JSON");
    }
    take_status(remote, record);
    return true;
}

static bool take_bytes(void *arg, Slice bytes, Error *err) {
    Remote *remote = arg;
    remote->may_have_run = true;
    while (bytes.len && take_line(&remote->record, &bytes) && !remote->record.overflowed) {
        if (!take_record(remote, buf_slice(&remote->record), err)) {
            return false;
        }
        buf_clear(&remote->record);
    }
    return !remote->record.overflowed || fail(err, ERR_VERCEL, "Vercel sent a line without an end");
}

static bool read_stream(Remote *remote, HttpCall call, Deadline deadline, Error *err) {
    remote->record.limit = RECORD_MAX_BYTES;
    remote->line.limit = ENVOY_LINE_MAX_BYTES;
    buf_clear(&remote->record);
    buf_clear(&remote->line);
    call.timeout_ms = max_int(deadline_left_ms(deadline), 1);
    call.silence_ms = ENVOY_SILENCE_MS;
    call.sink = take_bytes;
    call.sink_arg = remote;
    OWNED(json_t) reply = api_try(remote->api, call, err);
    return reply && take_record(remote, buf_slice(&remote->record), err);
}

static void start(Remote *remote, Deadline deadline, Error *err) {
    SCOPED(Arena) arena = {0};
    HttpCall call = {"POST", api_session_path(&arena, remote->session, "/cmd"),
                     .body = json_dump_in(&arena, remote->request)};
    if (read_stream(remote, call, deadline, err)) {
        fail_transient(err, ERR_PROVIDER_UNAVAILABLE, "Vercel ended a command's stream early");
    }
    remote->may_have_run |= error_is(err, ERR_PROVIDER_UNAVAILABLE) || error_is(err, ERR_CANCELLED);
}

/* The logs are only a courtesy: whether it has exited is asked whatever becomes of them. */
static void attach(Remote *remote, Deadline deadline, Error *err) {
    SCOPED(Arena) arena = {0};
    bool ended =
        read_stream(remote, (HttpCall){.url = remote_path(remote, "/logs", &arena)}, deadline, err);
    if (!ended && error_is(err, ERR_RATE_LIMITED)) {
        return;
    }
    HttpCall call = {.url = remote_path(remote, ended ? "?wait=true" : "", &arena)};
    OWNED(json_t) reply = api_try(remote->api, call, err);
    if (reply) {
        take_status(remote, reply);
        fail_transient(err, ERR_PROVIDER_UNAVAILABLE, "Vercel did not report a command's end");
    }
}

bool remote_follow(Remote *remote, Deadline deadline, Error *err) {
    remote->may_have_run |= remote->id.len > 0;
    for (int tries = 0;;) {
        bool named = remote->id.len > 0;
        (named ? attach : start)(remote, deadline, err);
        if (remote->exited) {
            return true;
        }
        if (error_is(err, ERR_NOT_FOUND)) {
            return fail(err, ERR_CLOSED, "%s", err->message);
        }
        bool at_once = !named && remote->id.len && err->transient;
        if (!at_once && !(remote->may_have_run ? api_persists(&tries, deadline, err)
                                               : api_retries(&tries, err))) {
            return false;
        }
    }
}

bool remote_check(const Remote *remote, Error *err) {
    Slice complaint = slice_trim(buf_slice(&remote->complaint));
    return remote->exit_code == 0 ||
           fail(err, ERR_VERCEL, "%.*s%s(exit code %" PRId64 ")", SLICE_ARG(complaint),
                complaint.len ? " " : "", remote->exit_code);
}
