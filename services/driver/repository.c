#include "services/driver/repository.h"

#include "common/io/file.h"
#include "services/driver/capture.h"
#include "services/driver/git_script.h"
#include "services/shared/repo.h"

static bool check_out(Visit *visit, const void *job_request, void *result, Error *err) {
    const CheckoutRequest *request = job_request;
    bool current = text_equal(request->held_commit, request->commit);
    SCOPED(Fd) bundle = current ? -1 : blob_open(&visit->driver->blobs, request->bundle, NULL, err);
    if (!current && bundle < 0) {
        return false;
    }
    const char *base_commit = *request->base_commit ? request->base_commit : request->commit;
    Command command = script_command(visit->arena, "checkout.sh",
                                     STRINGS(request->path, request->held_commit, request->commit,
                                             request->branch, base_commit, request->base));
    strings_extend(visit->arena, &command.spec.argv, request->shallow);
    command.input_fd = current ? 0 : bundle;
    CommandExit exit;
    return git_script_run(visit, command, true, &exit, err) ||
           error_wrap(err, "cannot check the repository out");
}

bool repository_checkout(Job *job, const void *request, void *result, Error *err) {
    return visit_writing(job, &((const CheckoutRequest *)request)->sandbox, &JOB_SANDBOX_CHECKOUT,
                         check_out, request, result, err);
}

static bool rename_branch(Visit *visit, const void *job_request, void *result, Error *err) {
    const BranchRequest *request = job_request;
    Command command = script_command(visit->arena, "branch.sh",
                                     STRINGS(request->branch, AGENT_BRANCH_PREFIX, request->path));
    CommandExit exit;
    return git_script_run(visit, command, true, &exit, err) ||
           error_wrap(err, "cannot move to the session's branch");
}

bool repository_branch(Job *job, const void *request, void *result, Error *err) {
    return visit_writing(job, &((const BranchRequest *)request)->sandbox, &JOB_SANDBOX_BRANCH,
                         rename_branch, request, result, err);
}

static bool sync_files(Visit *visit, const void *job_request, void *result, Error *err) {
    const SyncRequest *request = job_request;
    const Part *part = &request->part;
    Reading now;
    SCOPED(Fd) bundle = blob_open(&visit->driver->blobs, request->bundle, NULL, err);
    /* Files that have gone back to an older checkpoint may lack the commits on record. */
    Part as_it_is = {part->path, "HEAD", "", part->inner};
    if (bundle < 0 || !capture_read(visit, request->behind ? &as_it_is : part, false, &now, err)) {
        return false;
    }
    if (!now.tree) {
        return fail(err, ERR_WORKSPACE, "%s has been removed from the workspace", part->path);
    }
    const char *published = *request->published_tree ? request->published_tree : part->base_commit;
    Command command = script_command(visit->arena, "sync.sh",
                                     STRINGS(part->path, request->commit, request->remote_branch,
                                             now.tree, published, request->rescue_branch));
    strings_extend(visit->arena, &command.spec.argv, request->shallow);
    command.input_fd = bundle;
    CommandExit exit;
    if (!git_script_run(visit, command, true, &exit, err)) {
        return error_wrap(err, "cannot sync the workspace");
    }
    ((SyncResult *)result)->rescued = slice_contains(exit.out.head, S("rescued"));
    return true;
}

bool repository_sync(Job *job, const void *request, void *result, Error *err) {
    return visit_writing(job, &((const SyncRequest *)request)->sandbox, &JOB_SANDBOX_SYNC,
                         sync_files, request, result, err);
}

static bool commit(Visit *visit, const void *job_request, void *job_result, Error *err) {
    const CommitRequest *request = job_request;
    CommitResult *result = job_result;
    const char *time = arena_text(visit->arena, SLICE_INT(request->time_s));
    Command command =
        script_command(visit->arena, "commit.sh", STRINGS(request->tree, time, request->path));
    command.input = slice_of(request->message);
    CommandExit exit;
    return (git_script_run(visit, command, true, &exit, err) &&
            git_script_take_id(&exit.out.head, visit->arena, &result->commit, err)) ||
           error_wrap(err, "cannot commit in the workspace");
}

bool repository_commit(Job *job, const void *request, void *result, Error *err) {
    return visit_writing(job, &((const CommitRequest *)request)->sandbox, &JOB_SANDBOX_COMMIT,
                         commit, request, result, err);
}
