#include "services/gateway/app/sandbox.h"

#include "proto/session/inputs.h"
#include "services/gateway/routes/routes.h"

#include <inttypes.h>
#include <unistd.h>

#define WAKE_WAIT_MS (2 * MINUTE_MS)
#define WAKES_MAX 2
/* After a wake has failed, how long it is until another is tried. */
#define WAKE_SHARED_MS (10 * SECOND_MS)
/* A server that starts with the sandbox is given this long to listen. */
#define LISTEN_WAIT_MS (5 * SECOND_MS)
#define LISTEN_PAUSE_MS 100
#define SCRIPT_SILENCE_MS (5 * MINUTE_MS)
#define ERRORS_MAX_BYTES 600

static bool is_awake(const SessionState *session) {
    /* What is changed before set-up has ended would be taken for its doing. */
    return text_equal(session->sandbox.state, SANDBOX_RUNNING) && session_is_provisioned(session);
}

/* A page asks for many things at once. They come to the same id, and so share one run. */
static bool wake(Call *call, const SessionState *session, int attempt) {
    const SandboxState *sandbox = &session->sandbox;
    const char *occasion =
        arena_printf(call->arena, "wake %s %d %" PRId64 " %" PRId64 " %" PRId64, call->id, attempt,
                     sandbox->generation, sandbox->incarnation, clock_now_ms() / WAKE_SHARED_MS);
    Creation creation = {id_make(call->arena, "run", sha256(slice_of(occasion))),
                         call->caller.user};
    StoredRun run;
    if (!start_run(call, &creation, &(NewRun){call->id, WORKFLOW_WAKE}) ||
        !await_run(call, creation.id, deadline_in(WAKE_WAIT_MS), &run)) {
        return false;
    }
    if (text_equal(run.status, "succeeded")) {
        return true;
    }
    call->status = run.finished_ms ? 409 : 503;
    return run.finished_ms
               ? fail(&call->err, *run.error_code ? run.error_code : ERR_CANCELLED,
                      "the sandbox did not wake: %s",
                      *run.error_code ? run.error_message : run.status)
               : fail(&call->err, ERR_UNAVAILABLE, "the sandbox is still waking; try again");
}

static Socket *open_stream(Call *call, const SessionState *session, Reach reach,
                           Deadline patience) {
    if (!is_awake(session)) {
        fail(&call->err, ERR_SANDBOX_STOPPED, "the sandbox is not running");
        return NULL;
    }
    reach.request.session = call->id;
    reach.request.sandbox = session->sandbox.id;
    reach.request.incarnation = session->sandbox.incarnation;
    reach.request.ports = session->ports;
    reach.request.attended = reach.wakes;
    Socket *stream = NULL;
    while (!(stream = tunnels_open(call->gateway->tunnels, session->sandbox.driver, &reach.request,
                                   reach.answer, &call->err)) &&
           error_is(&call->err, ERR_PORT_CLOSED) && deadline_left_ms(patience) &&
           fiber_sleep(LISTEN_PAUSE_MS, IGNORE_ERROR)) {
    }
    return stream;
}

static int status_of_refusal(const Error *err) {
    return error_is(err, ERR_UNSUPPORTED)       ? 501
           : error_is(err, ERR_PORT_CLOSED)     ? 502
           : error_is(err, ERR_SANDBOX_STOPPED) ? 409
                                                : 503;
}

Socket *reach_sandbox(Call *call, Reach reach) {
    bool enabled = tunnels_check_enabled(call->gateway->tunnels, &call->err);
    for (int wakes = 0; enabled; wakes++) {
        StoredSession session;
        if (!session_select(call->gateway->database, call->id, call->arena, &session, &call->err)) {
            return NULL;
        }
        if (session.archived_ms) {
            fail(&call->err, ERR_ARCHIVED, "the session has been archived");
            return NULL;
        }
        int64_t awake_ms =
            wakes ? 0 : max_int(clock_now_ms() - session.state->sandbox.started_ms, 0);
        Socket *stream =
            open_stream(call, session.state, reach, deadline_in(LISTEN_WAIT_MS - awake_ms));
        if (stream) {
            return stream;
        }
        if (!error_is(&call->err, ERR_SANDBOX_STOPPED) || !reach.wakes || wakes == WAKES_MAX) {
            break;
        }
        if (!wake(call, session.state, wakes)) {
            return NULL;
        }
    }
    call->status = status_of_refusal(&call->err);
    return NULL;
}

bool reach_note(Call *call, DirectUse use, json_t *data) {
    use.data = json_dump_in(call->arena, data);
    json_decref(data);
    if (!use_insert(call->gateway->database, call->id, call->caller.user, &use, &call->err)) {
        return false;
    }
    queue_wake(call->gateway->queue, call->id);
    return true;
}

void script_free(Script *script) {
    socket_close(script->stream);
    buf_free(&script->input);
    buf_free(&script->output);
    buf_free(&script->errors);
}

bool script_start(Script *script, const char *kind, Strings args) {
    Reach reach = {{kind, .argv = args}, .wakes = text_equal(kind, STREAM_FILES)};
    script->stream = reach_sandbox(script->call, reach);
    return script->stream != NULL;
}

void script_end_input(Script *script) {
    guest_frame_send(script->stream, &(GuestFrame){FRAME_END});
}

static bool fail_with_exit(Script *script, int64_t exit_code) {
    static const struct {
        int64_t exit_code;
        const char *code;
        int status;
    } REFUSALS[] = {{42, ERR_INVALID, 422}, {43, ERR_TOO_LARGE, 413}, {44, ERR_NOT_FOUND, 404}};
    Call *call = script->call;
    Slice why = slice_trim(buf_slice(&script->errors));
    for (size_t i = 0; i < COUNT_OF(REFUSALS); i++) {
        if (REFUSALS[i].exit_code == exit_code) {
            call->status = REFUSALS[i].status;
            call->field = script->field;
            return fail(&call->err, REFUSALS[i].code, "%.*s", SLICE_ARG(why));
        }
    }
    call->status = 409;
    return fail(&call->err, "sandbox_error", "in the sandbox: %.*s",
                SLICE_ARG(why.len ? why : S("a command failed")));
}

bool script_read(Script *script) {
    Call *call = script->call;
    buf_clear(&script->output);
    Deadline deadline = deadline_in(SCRIPT_SILENCE_MS);
    while (!script->output.len && !script->ended) {
        SCOPED(Arena) arena = {0};
        const GuestFrame *frame =
            guest_frame_read(script->stream, &script->input, &arena, deadline, &call->err);
        if (!frame) {
            call->status = 503;
            return fail(&call->err, ERR_UNAVAILABLE, "the sandbox was lost: %s", call->err.message);
        }
        if (text_equal(frame->kind, FRAME_EXIT)) {
            script->ended = true;
            return frame->exit.code == 0 || fail_with_exit(script, frame->exit.code);
        }
        if (frame->stream == STDOUT_FILENO) {
            buf_add(&script->output, frame->data);
        } else {
            buf_add(&script->errors,
                    slice_head(frame->data, ERRORS_MAX_BYTES - script->errors.len));
        }
        if (text_equal(frame->kind, FRAME_FAILED)) {
            return fail_with_exit(script, 1);
        }
    }
    return true;
}

bool script_finish(Script *script, Buf *out) {
    script_end_input(script);
    while (script_read(script)) {
        buf_add(out, buf_slice(&script->output));
        if (out->overflowed) {
            script->call->status = 409;
            return fail(&script->call->err, ERR_TOO_LARGE, "the sandbox sent too much");
        }
        if (script->ended) {
            return true;
        }
    }
    return false;
}
