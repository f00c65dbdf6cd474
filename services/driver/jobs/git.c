#include "services/driver/jobs/git.h"

#include "common/io/file.h"
#include "proto/messages/git_jobs.h"

#define SUMMARY_MAX_BYTES (4 * KIB)
#define OBJECT_ID_DIGITS 40
#define BUNDLE_MAX_BYTES (512 * MIB)
#define ERR_WORKSPACE "workspace_error"
/* Each pass may bring back or remove a .gitignore, and so bring other files to light. */
#define PASSES_MAX 5
#define UNDONE_MAX_BYTES (2 * KIB)

/*
 * These scripts may be run again, so a full disk is worth waiting out. The guest must forget the
 * failure, or the next attempt would only be told of it.
 */
/* Fails unless it exits with 0. `changes` says that it has effects. */
static bool git_script_run(SandboxStep *step, Command command, bool changes, CommandExit *exit,
                           Error *err) {
    if ((changes ? step_execute : step_inspect)(step, command, exit, err) &&
        exit_check(exit, ERR_WORKSPACE, err)) {
        return true;
    }
    const SandboxPool *pool = &step->driver->pool;
    /* A script clears up as it fails, which may leave room; and git does not always say why. */
    Slice said = slice_of(err->message);
    if (err->transient || !(error_is(err, ERR_WORKSPACE) || error_is(err, ERR_SYSTEM)) ||
        !(slice_contains(said, S("No space left")) || disk_is_full(pool->folder))) {
        return false;
    }
    step->sandbox->client->release(step->sandbox->client, step->id);
    return fail_transient(err, ERR_DISK_FULL, "the driver's disk is full: %s", err->message);
}

/* Takes a line off its output, which must be an object's id. */
static bool git_script_take_id(Slice *output, Arena *arena, const char **out, Error *err) {
    Slice id = slice_split(output, '\n');
    if (!object_id_valid(id)) {
        return fail(err, ERR_WORKSPACE, "git printed something other than an object's id");
    }
    *out = arena_text(arena, id);
    return true;
}

typedef struct {
    const char *tree; /* It is NULL if the checkout has been removed. */
    bool has_start;
    Slice summary; /* It is empty if the tree is the base's. */
} WorkingTree;

typedef struct {
    BlobWriter *writer;
    const Scrubber *redactor;
    Buf held;
    BlobWriter *exact; /* With a redactor, this gets the same bytes unredacted. */
    bool redacted;
} RedactingWriter;

static void redacting_writer_free(RedactingWriter *saving) {
    if (saving->writer) {
        blob_writer_free(saving->writer);
    }
    if (saving->exact) {
        blob_writer_free(saving->exact);
    }
    buf_free(&saving->held);
}
DEFINE_SCOPED(RedactingWriter, redacting_writer_free)

static bool add_to_blob(void *arg, Slice bytes, Error *err) {
    RedactingWriter *saving = arg;
    SCOPED(Buf) clean = {0};
    buf_add(&saving->held, bytes);
    saving->redacted |= scrub_find(saving->redactor, buf_slice(&saving->held)) != NULL;
    scrub_piece(saving->redactor, &saving->held, &clean, S(""));
    return blob_write(saving->writer, buf_slice(&clean), err) &&
           (!saving->exact || blob_write(saving->exact, bytes, err));
}

/* Adds a script's output to the blob, which it begins if need be. */
static bool save_output(SandboxStep *step, RedactingWriter *saving, Strings args, int64_t max_bytes,
                        Error *err) {
    saving->writer = saving->writer ? saving->writer : blob_create(&step->driver->blobs, err);
    if (saving->writer && saving->redactor && !saving->exact &&
        !(saving->exact = blob_create(&step->driver->blobs, err))) {
        return false;
    }
    Command command = script_command(step->arena, "capture.sh", args);
    command.spec.spool_bytes = max_bytes;
    command.sink = add_to_blob;
    command.sink_arg = saving;
    CommandExit exit;
    return saving->writer && git_script_run(step, command, false, &exit, err);
}

/* Leaves `*blob` alone if nothing was saved. */
static bool finish_blob(RedactingWriter *saving, Arena *arena, const char **blob, Error *err) {
    return !saving->writer ||
           (blob_write(saving->writer, scrub(saving->redactor, arena, buf_slice(&saving->held)),
                       err) &&
            (*blob = blob_commit(saving->writer, arena, err)));
}

/* With `whole`, it fails rather than leave out files that lie in a submodule's empty folder. */
static bool capture_read(SandboxStep *step, const Part *part, bool whole, WorkingTree *out,
                         Error *err) {
    Command command = script_command(
        step->arena, "capture.sh",
        STRINGS("tree", part->path, part->base_commit, whole ? "whole" : "", part->synced_commit));
    strings_extend(step->arena, &command.spec.argv, part->inner);
    CommandExit exit;
    *out = (WorkingTree){0};
    if (!git_script_run(step, command, false, &exit, err) ||
        ((exit.out.head.len || !*part->path) &&
         !git_script_take_id(&exit.out.head, step->arena, &out->tree, err))) {
        return error_wrap(err, "cannot read the workspace's changes");
    }
    out->has_start = slice_is(slice_split(&exit.out.head, '\n'), "start");
    out->summary = scrub(step->keyring->redactor, step->arena, exit.out.head);
    return true;
}

static bool save_part(SandboxStep *step, const Part *part, bool with_bundle, RedactingWriter *patch,
                      Portion *portion, Error *err) {
    const char *base = part->base_commit;
    SCOPED(RedactingWriter) bundle = {0};
    if (!save_output(step, patch, STRINGS("patch", part->path, base, portion->tree),
                     PATCH_MAX_BYTES, err) ||
        (with_bundle && *base &&
         !save_output(step, &bundle, STRINGS("bundle", part->path, base, portion->tree, BUNDLE_REF),
                      BUNDLE_MAX_BYTES, err)) ||
        !finish_blob(&bundle, step->arena, &portion->bundle, err)) {
        return error_wrap(err, "cannot save the workspace's changes");
    }
    return true;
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

bool git_capture(SandboxStep *step, const void *job_request, void *result, Error *err) {
    CaptureRequest request = *(const CaptureRequest *)job_request;
    Changes *changes = result;
    bool alone = request.parts.count == 0;
    if (alone) {
        *ARRAY_PUSH(step->arena, &request.parts) = (Part){"", request.base_commit, ""};
    }
    SCOPED(RedactingWriter) patch = {.redactor = step->keyring->redactor};
    Portion portion = {0};
    changes->lacks_start = true;
    EACH (part, request.parts) {
        WorkingTree read;
        if (!capture_read(step, part, request.with_bundle, &read, err)) {
            return false;
        }
        changes->lacks_start &= !read.has_start;
        portion = (Portion){part->path, read.tree, read.summary.len > 0,
                            .summary = shortened(step->arena, read.summary)};
        if (portion.changed && !save_part(step, part, request.with_bundle, &patch, &portion, err)) {
            return false;
        }
        if (portion.tree && !alone) {
            *ARRAY_PUSH(step->arena, &changes->portions) = portion;
        }
    }
    if (alone) {
        *changes =
            (Changes){portion.tree, NULL, portion.bundle, portion.summary, changes->lacks_start};
    } else {
        sum_up(changes, step->arena);
    }
    if (!finish_blob(&patch, step->arena, &changes->patch, err)) {
        return false;
    }
    changes->exact_patch = changes->patch;
    return !patch.redacted || (changes->exact_patch = blob_commit(patch.exact, step->arena, err));
}

bool git_check_out(SandboxStep *step, const void *job_request, void *result, Error *err) {
    const CheckoutRequest *request = job_request;
    bool current = text_equal(request->held_commit, request->commit);
    SCOPED(Fd) bundle = current ? -1 : blob_open(&step->driver->blobs, request->bundle, NULL, err);
    if (!current && bundle < 0) {
        return false;
    }
    const char *base_commit = *request->base_commit ? request->base_commit : request->commit;
    Command command = script_command(step->arena, "checkout.sh",
                                     STRINGS(request->path, request->held_commit, request->commit,
                                             request->branch, base_commit, request->base));
    strings_extend(step->arena, &command.spec.argv, request->shallow);
    command.input_fd = current ? 0 : bundle;
    CommandExit exit;
    return git_script_run(step, command, true, &exit, err) ||
           error_wrap(err, "cannot check the repository out");
}

bool git_rename_branch(SandboxStep *step, const void *job_request, void *result, Error *err) {
    const BranchRequest *request = job_request;
    Command command = script_command(step->arena, "branch.sh",
                                     STRINGS(request->branch, AGENT_BRANCH_PREFIX, request->path));
    CommandExit exit;
    return git_script_run(step, command, true, &exit, err) ||
           error_wrap(err, "cannot move to the session's branch");
}

bool git_sync(SandboxStep *step, const void *job_request, void *result, Error *err) {
    const SyncRequest *request = job_request;
    const Part *part = &request->part;
    WorkingTree now;
    SCOPED(Fd) bundle = blob_open(&step->driver->blobs, request->bundle, NULL, err);
    /* Files that have gone back to an older checkpoint may lack the commits on record. */
    Part as_it_is = {part->path, "HEAD", "", part->inner};
    if (bundle < 0 || !capture_read(step, request->behind ? &as_it_is : part, false, &now, err)) {
        return false;
    }
    if (!now.tree) {
        return fail(err, ERR_WORKSPACE, "%s has been removed from the workspace", part->path);
    }
    const char *published = *request->published_tree ? request->published_tree : part->base_commit;
    Command command = script_command(step->arena, "sync.sh",
                                     STRINGS(part->path, request->commit, request->remote_branch,
                                             now.tree, published, request->rescue_branch));
    strings_extend(step->arena, &command.spec.argv, request->shallow);
    command.input_fd = bundle;
    CommandExit exit;
    if (!git_script_run(step, command, true, &exit, err)) {
        return error_wrap(err, "cannot sync the workspace");
    }
    ((SyncResult *)result)->rescued = slice_contains(exit.out.head, S("rescued"));
    return true;
}

bool git_commit(SandboxStep *step, const void *job_request, void *job_result, Error *err) {
    const CommitRequest *request = job_request;
    CommitResult *result = job_result;
    const char *time = arena_text(step->arena, SLICE_INT(request->time_s));
    Command command =
        script_command(step->arena, "commit.sh", STRINGS(request->tree, time, request->path));
    command.input = slice_of(request->message);
    CommandExit exit;
    if (!git_script_run(step, command, true, &exit, err) ||
        !git_script_take_id(&exit.out.head, step->arena, &result->commit, err)) {
        return error_wrap(err, "cannot commit in the workspace");
    }
    return true;
}

static bool run_undo_script(SandboxStep *step, const char *action, const Part *part, Strings args,
                            Slice *output, Error *err) {
    Command command =
        script_command(step->arena, "undo.sh", STRINGS(action, part->path, part->base_commit));
    strings_extend(step->arena, &command.spec.argv, args);
    CommandExit exit;
    if (!git_script_run(step, command, false, &exit, err)) {
        return false;
    }
    *output = exit.out.head;
    return true;
}

bool undo_prepare(SandboxStep *step, const ExecRequest *request, Strings *trees, Error *err) {
    EACH (part, request->undoes) {
        WorkingTree now;
        if (!capture_read(step, part, false, &now, err)) {
            return false;
        }
        const char *tree = "";
        Slice said;
        if (now.tree && (!run_undo_script(step, "note", part, STRINGS(request->undo_id, now.tree),
                                          &said, err) ||
                         !git_script_take_id(&said, step->arena, &tree, err))) {
            return false;
        }
        strings_add(step->arena, trees, tree);
    }
    return true;
}

static bool undo_part(SandboxStep *step, const Part *part, const char *before, Buf *paths,
                      Error *err) {
    for (int pass = 0; pass < PASSES_MAX; pass++) {
        WorkingTree now;
        Slice said;
        if (!capture_read(step, part, false, &now, err)) {
            return false;
        }
        if (!now.tree || text_equal(now.tree, before)) {
            break;
        }
        if (pass == 0) {
            if (!run_undo_script(step, "keep", part, STRINGS(before, now.tree, UNDONE_REF), &said,
                                 err)) {
                return false;
            }
            utf8_printable(paths, scrub(step->keyring->redactor, step->arena, said));
        }
        if (!run_undo_script(step, "revert", part, STRINGS(before, now.tree), &said, err)) {
            return false;
        }
    }
    return true;
}

bool undo_changes(SandboxStep *step, const ExecRequest *request, Strings trees, Slice *undone,
                  Error *err) {
    SCOPED(Shield) shield = fiber_shield();
    SCOPED(Buf) paths = {0};
    for (size_t i = 0; i < trees.count; i++) {
        if (*trees.items[i] &&
            !undo_part(step, &request->undoes.items[i], trees.items[i], &paths, err)) {
            return error_wrap(err, "cannot undo what the check did to the files");
        }
    }
    *undone = arena_copy(step->arena, utf8_head(buf_slice(&paths), UNDONE_MAX_BYTES));
    return true;
}
