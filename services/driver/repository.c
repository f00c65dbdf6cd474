#include "services/driver/repository.h"

#include "common/base/utf8.h"
#include "common/io/file.h"
#include "proto/git_jobs.h"
#include "proto/repo.h"

#define ERR_WORKSPACE "workspace_error"
#define SUMMARY_MAX_BYTES (4 * KIB)

/*
 * These scripts may be run again, so a full disk is worth waiting out. The guest must forget the
 * failure, or the next attempt would only be told of it.
 */
static bool run_script(Visit *visit, Command command, bool changes, CommandExit *exit, Error *err) {
    if ((changes ? visit_change : visit_look)(visit, command, exit, err) &&
        exit_check(exit, ERR_WORKSPACE, err)) {
        return true;
    }
    const Fleet *fleet = &visit->driver->fleet;
    /* A script clears up as it fails, which may leave room; and git does not always say why. */
    Slice said = slice_of(err->message);
    if (err->transient || !(error_is(err, ERR_WORKSPACE) || error_is(err, ERR_SYSTEM)) ||
        !(slice_contains(said, S("No space left")) || disk_is_full(fleet->folder))) {
        return false;
    }
    fleet->provider->release(visit->sandbox->machine, visit->step_id);
    return fail_transient(err, ERR_DISK_FULL, "the driver's disk is full: %s", err->message);
}

static bool check_out(Visit *visit, const void *job_request, void *result, Error *err) {
    const CheckoutRequest *request = job_request;
    bool current = text_equal(request->held_commit, request->commit);
    SCOPED(Fd) bundle = current ? -1 : blob_open(&visit->driver->blobs, request->bundle, NULL, err);
    if (!current && bundle < 0) {
        return false;
    }
    const char *base_commit = *request->base_commit ? request->base_commit : request->commit;
    Command command = script_command(visit->arena, "checkout.sh",
                                     STRINGS(request->held_commit, request->commit, request->branch,
                                             base_commit, request->base));
    strings_extend(visit->arena, &command.spec.argv, request->shallow);
    command.input_fd = current ? 0 : bundle;
    CommandExit exit;
    return run_script(visit, command, true, &exit, err) ||
           error_wrap(err, "cannot check the repository out");
}

bool repository_checkout(Job *job, const void *request, void *result, Error *err) {
    return visit_writing(job, &((const CheckoutRequest *)request)->sandbox, &JOB_SANDBOX_CHECKOUT,
                         check_out, request, result, err);
}

static bool rename_branch(Visit *visit, const void *job_request, void *result, Error *err) {
    const BranchRequest *request = job_request;
    Command command =
        script_command(visit->arena, "branch.sh", STRINGS(request->branch, AGENT_BRANCH_PREFIX));
    CommandExit exit;
    return run_script(visit, command, true, &exit, err) ||
           error_wrap(err, "cannot move to the session's branch");
}

bool repository_branch(Job *job, const void *request, void *result, Error *err) {
    return visit_writing(job, &((const BranchRequest *)request)->sandbox, &JOB_SANDBOX_BRANCH,
                         rename_branch, request, result, err);
}

static bool take_object_id(Slice *output, Arena *arena, const char **out, Error *err) {
    Slice id = slice_split(output, '\n');
    if (!object_id_valid(id)) {
        return fail(err, ERR_WORKSPACE, "git printed something other than an object's id");
    }
    *out = arena_text(arena, id);
    return true;
}

typedef struct {
    BlobWriter *writer;
    const Scrubber *redactor;
    Buf held;
} Saving;

static void saving_free(Saving *saving) {
    if (saving->writer) {
        blob_writer_free(saving->writer);
    }
    buf_free(&saving->held);
}
DEFINE_SCOPED(Saving, saving_free)

static bool add_to_blob(void *arg, Slice bytes, Error *err) {
    Saving *saving = arg;
    SCOPED(Buf) clean = {0};
    scrub_piece(saving->redactor, &saving->held, &clean, bytes);
    return blob_write(saving->writer, buf_slice(&clean), err);
}

static bool save_output(Visit *visit, Strings args, int64_t max_bytes, const Scrubber *redactor,
                        const char **blob, Error *err) {
    SCOPED(Saving) saving = {blob_create(&visit->driver->blobs, err), redactor};
    Command command = script_command(visit->arena, "capture.sh", args);
    command.spec.spool_bytes = max_bytes;
    command.sink = add_to_blob;
    command.sink_arg = &saving;
    CommandExit exit;
    return saving.writer && run_script(visit, command, false, &exit, err) &&
           blob_write(saving.writer, scrub(redactor, visit->arena, buf_slice(&saving.held)), err) &&
           (*blob = blob_commit(saving.writer, visit->arena, err));
}

static bool capture(Visit *visit, const void *job_request, void *result, Error *err) {
    const CaptureRequest *request = job_request;
    const char *base = request->base_commit;
    Changes *changes = result;
    CommandExit exit;
    if (!run_script(visit,
                    script_command(visit->arena, "capture.sh",
                                   STRINGS("tree", base, request->with_bundle ? "whole" : "")),
                    false, &exit, err) ||
        !take_object_id(&exit.out.head, visit->arena, &changes->tree, err)) {
        return error_wrap(err, "cannot read the workspace's changes");
    }
    changes->lacks_start = slice_is(slice_split(&exit.out.head, '\n'), "none");
    if (exit.out.head.len == 0) {
        return true;
    }
    const Scrubber *redactor = visit->keyring->redactor;
    Slice summary = scrub(redactor, visit->arena, exit.out.head);
    changes->summary = arena_text(visit->arena, utf8_head(summary, SUMMARY_MAX_BYTES));
    return (save_output(visit, STRINGS("patch", base, changes->tree), PATCH_MAX_BYTES, redactor,
                        &changes->patch, err) &&
            (!request->with_bundle ||
             save_output(visit, STRINGS("bundle", base, changes->tree, BUNDLE_REF),
                         BUNDLE_MAX_BYTES, NULL, &changes->bundle, err))) ||
           error_wrap(err, "cannot save the workspace's changes");
}

bool repository_capture(Job *job, const void *request, void *result, Error *err) {
    return visit_reading(job, &((const CaptureRequest *)request)->sandbox, capture, request, result,
                         err);
}

static bool commit(Visit *visit, const void *job_request, void *job_result, Error *err) {
    const CommitRequest *request = job_request;
    CommitResult *result = job_result;
    const char *time = arena_text(visit->arena, SLICE_INT(request->time_s));
    Command command = script_command(visit->arena, "commit.sh", STRINGS(request->tree, time));
    command.input = slice_of(request->message);
    CommandExit exit;
    return (run_script(visit, command, true, &exit, err) &&
            take_object_id(&exit.out.head, visit->arena, &result->commit, err)) ||
           error_wrap(err, "cannot commit in the workspace");
}

bool repository_commit(Job *job, const void *request, void *result, Error *err) {
    return visit_writing(job, &((const CommitRequest *)request)->sandbox, &JOB_SANDBOX_COMMIT,
                         commit, request, result, err);
}
