#include "common/io/file.h"
#include "proto/session/inputs.h"
#include "services/gateway/app/redaction.h"
#include "services/gateway/auth/access.h"
#include "services/gateway/routes/routes.h"
#include "services/gateway/store/audit.h"

#define CAPTURE_WAIT_MS MINUTE_MS
#define PATCH_TYPE "text/x-diff"
#define PIECE_BYTES (256 * KIB)

/* It changes a file that is not there, so git refuses all of the patch and writes no mark. */
#define REDACTION_NOTICE                                                                     \
    "diff --git a/" REDACTED_PATCH_FILE " b/" REDACTED_PATCH_FILE "\n"                       \
    "--- a/" REDACTED_PATCH_FILE "\n+++ b/" REDACTED_PATCH_FILE "\n@@ -1 +1,2 @@\n"          \
    " Secrets' values have been taken out of this patch, so it is for reading and does not " \
    "apply.\n"                                                                               \
    "+Whoever may prompt the session can download its exact diff.\n"

/* Any process in the sandbox may have changed its files, so only a fresh look is sure to be right.
 */
static bool capture(Call *call) {
    Creation creation = {id_make(call->arena, "run", random_digest()), call->caller.user};
    StoredRun run;
    if (!start_run(call, &creation, &(NewRun){call->id, WORKFLOW_DIFF}) ||
        !await_run(call, creation.id, deadline_in(CAPTURE_WAIT_MS), &run)) {
        return false;
    }
    if (text_equal(run.status, "succeeded")) {
        return true;
    }
    call->status = run.finished_ms ? 409 : 503;
    return run.finished_ms ? fail(&call->err, run.error_code, "%s", run.error_message)
                           : fail(&call->err, ERR_UNAVAILABLE,
                                  "the sandbox has not answered; try again, "
                                  "or ask for the last stored patch with ?stored=true");
}

static int open_patch(Call *call, const char *patch, int64_t *size) {
    int fd = blob_open(&call->gateway->blobs, patch, size, &call->err);
    if (fd < 0 && !call->err.transient) {
        fail(&call->err, ERR_SYSTEM, "%s", call->err.message);
    }
    return fd;
}

/* Says whether a patch has any mark once it is redacted, and gives it so to `copy`, if there is
 * one. */
static bool redact_patch(Call *call, const Keyring *keyring, const char *patch, BlobWriter *copy,
                         bool *marked) {
    SCOPED(Fd) fd = open_patch(call, patch, NULL);
    SCOPED(Buf) held = {0};
    SCOPED(Buf) clean = {0};
    for (bool ended = false; !ended && (copy || !*marked);) {
        SCOPED(Buf) piece = {0};
        if (fd < 0 || !fd_read(fd, &piece, PIECE_BYTES, &call->err)) {
            return false;
        }
        ended = piece.len == 0;
        scrub_piece(keyring->redactor, &held, &clean, buf_slice(&piece));
        if (ended) {
            scrub_end(keyring->redactor, &held, &clean);
        }
        *marked |= keyring_added_mark(keyring, buf_slice(&clean), S("")) != NULL;
        /* The end is looked at again with the next piece, in case a mark lies across the two. */
        size_t done = ended ? clean.len : clean.len - min_size(clean.len, KIB);
        if (copy && !blob_write(copy, slice_head(buf_slice(&clean), done), &call->err)) {
            return false;
        }
        buf_consume(&clean, done);
    }
    return true;
}

static bool respond_exact(Call *call, const char *patch) {
    int64_t size = 0;
    SCOPED(Fd) fd = open_patch(call, patch, &size);
    if (fd >= 0) {
        http_respond_file(call->http, PATCH_TYPE, fd, size);
    }
    return fd >= 0;
}

/* The secrets may have changed since it was stored, so it is redacted again. */
static bool respond_for_reading(Call *call, const char *patch, bool marked) {
    OWNED(Keyring) keyring = history_keyring(call->gateway, call->id, &call->err);
    if (!keyring || (keyring->redactor && !redact_patch(call, keyring, patch, NULL, &marked))) {
        return false;
    }
    if (!marked) {
        return respond_exact(call, patch);
    }
    OWNED(BlobWriter) copy = blob_create(&call->gateway->blobs, &call->err);
    if (!copy || !blob_write(copy, S(REDACTION_NOTICE), &call->err) ||
        !redact_patch(call, keyring, patch, copy, &marked)) {
        return false;
    }
    const char *redacted = blob_commit(copy, call->arena, &call->err);
    if (redacted) {
        http_set_header(call->http, "Outboard-Redacted", "true");
    }
    return redacted && respond_exact(call, redacted);
}

bool get_patch(Call *call) {
    return audit_find_patch(call->gateway->database, call->id, call->inner_id, &call->err) &&
           respond_for_reading(call, call->inner_id, false);
}

static bool may_read_files(const Call *call) {
    Call trial = *call;
    return access_session(&trial, call->id, MAY_PROMPT);
}

bool get_diff(Call *call) {
    PgPool *database = call->gateway->database;
    StoredSession session;
    bool stored = false;
    if (!call_query_flag(call, "stored", &stored) ||
        !session_select(database, call->id, call->arena, &session, &call->err)) {
        return false;
    }
    if (!stored && !session_diff_is_stored(session.state) &&
        !(capture(call) && session_select(database, call->id, call->arena, &session, &call->err))) {
        return false;
    }
    const Changes *changes = &session_root(session.state)->changes;
    if (!*changes->patch) {
        http_respond(call->http, 200, PATCH_TYPE, S(""));
        return true;
    }
    const char *exact = changes->exact_patch;
    if (*exact && may_read_files(call)) {
        return respond_exact(call, exact);
    }
    return respond_for_reading(call, changes->patch, *exact && !text_equal(exact, changes->patch));
}
