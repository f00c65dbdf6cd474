#include "services/gateway/app/diffs.h"

#include "common/blob/parts.h"
#include "common/io/file.h"
#include "services/gateway/app/redaction.h"
#include "services/gateway/app/runs.h"
#include "services/gateway/app/sessions.h"
#include "services/gateway/auth/access.h"
#include "services/gateway/store/logs.h"

#define CAPTURE_WAIT_MS MINUTE_MS
#define PIECE_BYTES (256 * KIB)

/* It changes a file that is not there, so git refuses all of the patch and writes no mark. */
#define REDACTION_NOTICE                                                                     \
    "diff --git a/" REDACTED_PATCH_FILE " b/" REDACTED_PATCH_FILE "\n"                       \
    "--- a/" REDACTED_PATCH_FILE "\n+++ b/" REDACTED_PATCH_FILE "\n@@ -1 +1,2 @@\n"          \
    " Secrets' values have been taken out of this patch, so it is for reading and does not " \
    "apply.\n"                                                                               \
    "+Whoever may prompt the session can download its exact diff.\n"

/* Any process in the sandbox may have changed its files, so only a fresh look is sure. */
static bool capture(Context *ctx, const char *session) {
    Creation creation = {id_make(ctx->arena, "run", random_digest()), ctx->caller.user};
    if (run_to_end(ctx, &creation, &(NewRun){session, WORKFLOW_DIFF}, CAPTURE_WAIT_MS, NULL)) {
        return true;
    }
    if (ctx->cause == CAUSE_DELAY) {
        return fail(ctx->err, ERR_UNAVAILABLE,
                    "the sandbox has not answered; try again, "
                    "or ask for the last stored patch with ?stored=true");
    }
    return false;
}

static bool open_exact(Context *ctx, const char *blob, OpenPatch *out) {
    out->fd = parts_open(&ctx->gateway->blobs, blob, &out->size, ctx->err);
    if (out->fd < 0 && !ctx->err->transient) {
        return fail(ctx->err, ERR_SYSTEM, "%s", ctx->err->message);
    }
    return out->fd >= 0;
}

/*
 * Sets `*marked` if the redacted patch has any mark, and writes it to `copy` unless that is NULL.
 */
static bool redact_patch(Context *ctx, const Keyring *keyring, const char *patch, BlobWriter *copy,
                         bool *marked) {
    OpenPatch exact;
    if (!open_exact(ctx, patch, &exact)) {
        return false;
    }
    SCOPED(Fd) fd = exact.fd;
    SCOPED(Buf) held = {0};
    SCOPED(Buf) clean = {0};
    for (bool ended = false; !ended && (copy || !*marked);) {
        SCOPED(Buf) piece = {0};
        if (!fd_read(fd, &piece, PIECE_BYTES, ctx->err)) {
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
        if (copy && !blob_write(copy, slice_head(buf_slice(&clean), done), ctx->err)) {
            return false;
        }
        buf_consume(&clean, done);
    }
    return true;
}

/* The secrets may have changed since the patch was stored, so it is redacted again. */
static bool open_for_reading(Context *ctx, const char *session, const char *blob, OpenPatch *out) {
    OWNED(Keyring) keyring = history_keyring(ctx, session);
    if (!keyring ||
        (keyring->redactor && !redact_patch(ctx, keyring, blob, NULL, &out->redacted))) {
        return false;
    }
    if (!out->redacted) {
        return open_exact(ctx, blob, out);
    }
    OWNED(BlobWriter) copy = blob_create(&ctx->gateway->blobs, ctx->err);
    if (!copy || !blob_write(copy, S(REDACTION_NOTICE), ctx->err) ||
        !redact_patch(ctx, keyring, blob, copy, &out->redacted)) {
        return false;
    }
    const char *redacted = blob_commit(copy, ctx->arena, ctx->err);
    return redacted && open_exact(ctx, redacted, out);
}

bool patch_open(Context *ctx, const char *session, const char *blob, OpenPatch *out) {
    *out = (OpenPatch){-1};
    return events_name_patch(ctx->db, session, blob) && open_for_reading(ctx, session, blob, out);
}

bool output_read(Context *ctx, const char *session, const char *blob, Slice *out) {
    SCOPED(Buf) stored = {0};
    OWNED(Keyring) keyring =
        events_name_output(ctx->db, session, blob) ? history_keyring(ctx, session) : NULL;
    if (!keyring || !blob_load(&ctx->gateway->blobs, blob, &stored, ctx->err)) {
        return false;
    }
    *out = arena_copy(ctx->arena, scrub(keyring->redactor, ctx->arena, buf_slice(&stored)));
    return true;
}

bool diff_open(Context *ctx, const char *session, bool stored, OpenPatch *out) {
    StoredSession found;
    if (!session_load(ctx, session, &found)) {
        return false;
    }
    bool is_stale = !stored && !session_diff_is_stored(found.state);
    if (is_stale && !(capture(ctx, session) && session_load(ctx, session, &found))) {
        return false;
    }
    const Changes *changes = &session_root(found.state)->changes;
    const char *exact = changes->exact_patch;
    *out = (OpenPatch){-1};
    if (!*changes->patch) {
        return true;
    }
    /* Whoever may prompt the session could read its files anyway. */
    Context trial = *ctx;
    if (*exact && access_session(&trial, session, MAY_PROMPT)) {
        return open_exact(ctx, exact, out);
    }
    out->redacted = *exact && !text_equal(exact, changes->patch);
    return open_for_reading(ctx, session, changes->patch, out);
}
