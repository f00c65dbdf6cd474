#include "services/driver/capture.h"

#include "common/base/utf8.h"
#include "common/crypto/hash.h"
#include "proto/messages/git_jobs.h"
#include "services/driver/git_script.h"

#define SUMMARY_MAX_BYTES (4 * KIB)
#define OBJECT_ID_DIGITS 40

typedef struct {
    BlobWriter *writer;
    const Scrubber *redactor;
    Buf held;
    BlobWriter *exact; /* With a redactor, this gets the same bytes unredacted. */
    bool redacted;
} Saving;

static void saving_free(Saving *saving) {
    if (saving->writer) {
        blob_writer_free(saving->writer);
    }
    if (saving->exact) {
        blob_writer_free(saving->exact);
    }
    buf_free(&saving->held);
}
DEFINE_SCOPED(Saving, saving_free)

static bool add_to_blob(void *arg, Slice bytes, Error *err) {
    Saving *saving = arg;
    SCOPED(Buf) clean = {0};
    buf_add(&saving->held, bytes);
    saving->redacted |= scrub_find(saving->redactor, buf_slice(&saving->held)) != NULL;
    scrub_piece(saving->redactor, &saving->held, &clean, S(""));
    return blob_write(saving->writer, buf_slice(&clean), err) &&
           (!saving->exact || blob_write(saving->exact, bytes, err));
}

/* Adds a script's output to the blob, which it begins if need be. */
static bool save_output(Visit *visit, Saving *saving, Strings args, int64_t max_bytes, Error *err) {
    saving->writer = saving->writer ? saving->writer : blob_create(&visit->driver->blobs, err);
    if (saving->writer && saving->redactor && !saving->exact &&
        !(saving->exact = blob_create(&visit->driver->blobs, err))) {
        return false;
    }
    Command command = script_command(visit->arena, "capture.sh", args);
    command.spec.spool_bytes = max_bytes;
    command.sink = add_to_blob;
    command.sink_arg = saving;
    CommandExit exit;
    return saving->writer && git_script_run(visit, command, false, &exit, err);
}

/* Leaves `*blob` alone if nothing was saved. */
static bool finish_blob(Saving *saving, Arena *arena, const char **blob, Error *err) {
    return !saving->writer ||
           (blob_write(saving->writer, scrub(saving->redactor, arena, buf_slice(&saving->held)),
                       err) &&
            (*blob = blob_commit(saving->writer, arena, err)));
}

bool capture_read(Visit *visit, const Part *part, bool whole, Reading *out, Error *err) {
    Command command = script_command(
        visit->arena, "capture.sh",
        STRINGS("tree", part->path, part->base_commit, whole ? "whole" : "", part->synced_commit));
    strings_extend(visit->arena, &command.spec.argv, part->inner);
    CommandExit exit;
    *out = (Reading){0};
    if (!git_script_run(visit, command, false, &exit, err) ||
        ((exit.out.head.len || !*part->path) &&
         !git_script_take_id(&exit.out.head, visit->arena, &out->tree, err))) {
        return error_wrap(err, "cannot read the workspace's changes");
    }
    out->has_start = slice_is(slice_split(&exit.out.head, '\n'), "start");
    out->summary = scrub(visit->keyring->redactor, visit->arena, exit.out.head);
    return true;
}

static bool save_part(Visit *visit, const Part *part, bool with_bundle, Saving *patch,
                      Portion *portion, Error *err) {
    const char *base = part->base_commit;
    SCOPED(Saving) bundle = {0};
    return (save_output(visit, patch, STRINGS("patch", part->path, base, portion->tree),
                        PATCH_MAX_BYTES, err) &&
            (!with_bundle || !*base ||
             save_output(visit, &bundle,
                         STRINGS("bundle", part->path, base, portion->tree, BUNDLE_REF),
                         BUNDLE_MAX_BYTES, err)) &&
            finish_blob(&bundle, visit->arena, &portion->bundle, err)) ||
           error_wrap(err, "cannot save the workspace's changes");
}

static const char *shortened(Arena *arena, Slice summary) {
    return arena_text(arena, utf8_head(summary, SUMMARY_MAX_BYTES));
}

static void sum_up(Changes *changes, Arena *arena) {
    SCOPED(Buf) trees = {0};
    SCOPED(Buf) summary = {0};
    EACH (portion, changes->portions) {
        buf_printf(&trees, "%s %s\n", portion->tree, portion->path);
        if (portion->changed) {
            buf_printf(&summary, "%s/\n%s", *portion->path ? portion->path : ".", portion->summary);
        }
    }
    Digest digest = sha256(buf_slice(&trees));
    changes->tree = arena_printf(arena, "%.*s", OBJECT_ID_DIGITS, digest_hex(&digest, arena));
    changes->summary = shortened(arena, buf_slice(&summary));
}

static bool capture(Visit *visit, const void *job_request, void *result, Error *err) {
    CaptureRequest request = *(const CaptureRequest *)job_request;
    Changes *changes = result;
    bool alone = request.parts.count == 0;
    if (alone) {
        *ARRAY_PUSH(visit->arena, &request.parts) = (Part){"", request.base_commit, ""};
    }
    SCOPED(Saving) patch = {.redactor = visit->keyring->redactor};
    Portion portion = {0};
    changes->lacks_start = true;
    EACH (part, request.parts) {
        Reading read;
        if (!capture_read(visit, part, request.with_bundle, &read, err)) {
            return false;
        }
        changes->lacks_start &= !read.has_start;
        portion = (Portion){part->path, read.tree, read.summary.len > 0,
                            .summary = shortened(visit->arena, read.summary)};
        if (portion.changed &&
            !save_part(visit, part, request.with_bundle, &patch, &portion, err)) {
            return false;
        }
        if (portion.tree && !alone) {
            *ARRAY_PUSH(visit->arena, &changes->portions) = portion;
        }
    }
    if (alone) {
        *changes =
            (Changes){portion.tree, NULL, portion.bundle, portion.summary, changes->lacks_start};
    } else {
        sum_up(changes, visit->arena);
    }
    if (!finish_blob(&patch, visit->arena, &changes->patch, err)) {
        return false;
    }
    changes->exact_patch = changes->patch;
    return !patch.redacted || (changes->exact_patch = blob_commit(patch.exact, visit->arena, err));
}

bool capture_changes(Job *job, const void *request, void *result, Error *err) {
    return visit_reading(job, &((const CaptureRequest *)request)->sandbox, capture, request, result,
                         err);
}
