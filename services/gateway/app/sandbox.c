#include "services/gateway/app/sandbox.h"

#include "services/gateway/app/runs.h"
#include "services/gateway/app/sessions.h"

#include <inttypes.h>
#include <unistd.h>

#define WAKE_WAIT_MS (2 * MINUTE_MS)
#define WAKES_MAX 2
/* After a wake has failed, another is tried only after this long. */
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
static bool wake(Context *ctx, const StoredSession *session, int attempt) {
    const SandboxState *sandbox = &session->state->sandbox;
    const char *occasion = arena_printf(ctx->arena, "wake %s %d %" PRId64 " %" PRId64 " %" PRId64,
                                        session->id, attempt, sandbox->generation,
                                        sandbox->incarnation, clock_now_ms() / WAKE_SHARED_MS);
    Creation creation = {id_make(ctx->arena, "run", sha256(slice_of(occasion))), ctx->caller.user};
    if (run_to_end(ctx, &creation, &(NewRun){session->id, WORKFLOW_WAKE}, WAKE_WAIT_MS, NULL)) {
        return true;
    }
    if (ctx->cause == CAUSE_DELAY) {
        return fail(ctx->err, ERR_UNAVAILABLE, "the sandbox is still waking; try again");
    }
    if (ctx->cause == CAUSE_STATE) {
        return error_wrap(ctx->err, "the sandbox did not wake");
    }
    return false;
}

static Socket *open_stream(Context *ctx, const SessionState *session, StreamOpening opening,
                           Deadline patience) {
    if (!is_awake(session)) {
        return fail_null(ctx->err, ERR_SANDBOX_STOPPED, "the sandbox is not running");
    }

    opening.request.sandbox = session->sandbox.id;
    opening.request.incarnation = session->sandbox.incarnation;
    opening.request.ports = session->ports;
    opening.request.attended = opening.wakes;
    Socket *stream = NULL;
    while (!(stream = tunnels_open(ctx->gateway->tunnels, session->sandbox.driver, &opening.request,
                                   ctx->err)) &&
           error_is(ctx->err, ERR_PORT_CLOSED) && deadline_left_ms(patience) &&
           fiber_sleep(LISTEN_PAUSE_MS, IGNORE_ERROR)) {
    }
    return stream;
}

static Cause cause_of_refusal(const Error *err) {
    return error_is(err, ERR_UNSUPPORTED)       ? CAUSE_SETUP
           : error_is(err, ERR_PORT_CLOSED)     ? CAUSE_PEER
           : error_is(err, ERR_SANDBOX_STOPPED) ? CAUSE_STATE
                                                : CAUSE_DELAY;
}

Socket *sandbox_connect(Context *ctx, StreamOpening opening) {
    bool enabled = tunnels_check_enabled(ctx->gateway->tunnels, ctx->err);
    for (int wakes = 0; enabled; wakes++) {
        StoredSession session;
        if (!session_load_open(ctx, opening.request.session, &session)) {
            return NULL;
        }
        int64_t awake_ms =
            wakes ? 0 : max_int(clock_now_ms() - session.state->sandbox.started_ms, 0);
        Socket *stream =
            open_stream(ctx, session.state, opening, deadline_in(LISTEN_WAIT_MS - awake_ms));
        if (stream) {
            return stream;
        }
        if (!error_is(ctx->err, ERR_SANDBOX_STOPPED) || !opening.wakes || wakes == WAKES_MAX) {
            break;
        }
        if (!wake(ctx, &session, wakes)) {
            return NULL;
        }
    }
    ctx->cause = cause_of_refusal(ctx->err);
    return NULL;
}

bool sandbox_log_use(Context *ctx, const char *session, DirectUse use, json_t *data) {
    use.data = json_dump_in(ctx->arena, data);
    json_decref(data);
    if (!use_insert(ctx->db, session, ctx->caller.user, &use)) {
        return false;
    }
    queue_wake(ctx->gateway->queue, session);
    return true;
}

void script_free(Script *script) {
    socket_close(script->stream);
    buf_free(&script->input);
    buf_free(&script->output);
    buf_free(&script->errors);
}

bool script_start(Script *script, const char *kind, Strings args) {
    StreamOpening opening = {{kind, .session = script->session, .argv = args},
                             .wakes = text_equal(kind, STREAM_FILES)};
    script->stream = sandbox_connect(script->ctx, opening);
    return script->stream != NULL;
}

void script_end_input(Script *script) {
    guest_frame_send(script->stream, &(GuestFrame){FRAME_END});
}

static bool fail_with_exit(Script *script, int64_t exit_code) {
    static const struct {
        int64_t exit_code;
        const char *code;
        Cause cause;
    } REFUSALS[] = {
        {42, ERR_INVALID, CAUSE_ARGUMENT}, {43, ERR_TOO_LARGE, CAUSE_SIZE}, {44, ERR_NOT_FOUND}};
    Context *ctx = script->ctx;
    Slice why = slice_trim(buf_slice(&script->errors));
    for (size_t i = 0; i < COUNT_OF(REFUSALS); i++) {
        if (REFUSALS[i].exit_code == exit_code) {
            ctx->field = script->field;
            return fail_for(ctx, REFUSALS[i].cause, REFUSALS[i].code, "%.*s", SLICE_ARG(why));
        }
    }
    return fail_for(ctx, CAUSE_STATE, "sandbox_error", "in the sandbox: %.*s",
                    SLICE_ARG(why.len ? why : S("a command failed")));
}

bool script_read(Script *script) {
    Context *ctx = script->ctx;
    buf_clear(&script->output);
    Deadline deadline = deadline_in(SCRIPT_SILENCE_MS);
    while (!script->output.len && !script->ended) {
        SCOPED(Arena) arena = {0};
        const GuestFrame *frame =
            guest_frame_read(script->stream, &script->input, &arena, deadline, ctx->err);
        if (!frame) {
            return fail_for(ctx, CAUSE_DELAY, ERR_UNAVAILABLE, "the sandbox was lost: %s",
                            ctx->err->message);
        }
        if (text_equal(frame->kind, FRAME_EXIT)) {
            script->ended = true;
            if (frame->exit.code != 0) {
                return fail_with_exit(script, frame->exit.code);
            }
            return true;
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
            return fail_for(script->ctx, CAUSE_STATE, ERR_TOO_LARGE, "the sandbox sent too much");
        }
        if (script->ended) {
            return true;
        }
    }
    return false;
}
