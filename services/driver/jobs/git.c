#include "services/driver/jobs/git.h"

#include "common/blob/parts.h"
#include "common/io/file.h"
#include "proto/messages/git_jobs.h"
#include "services/driver/broker/origin.h"
#include "services/driver/jobs/test_changes.h"

#include <inttypes.h>
#include <unistd.h>

#define SUMMARY_MAX_BYTES (4 * KIB)
#define LINE_MAX_BYTES KIB
#define CONTEXT_MAX_BYTES (12 * KIB)
#define BUNDLE_MAX_BYTES (512 * MIB)
#define ERR_WORKSPACE "workspace_error"
/* Each pass may bring back or remove a .gitignore, and so bring other files to light. */
#define PASSES_MAX 5
#define UNDONE_MAX_BYTES (2 * KIB)

/*
 * These scripts may be run again, so a full disk is worth waiting out. The guest must forget the
 * failure, or the next attempt would only be told of it. `changes` says that a script has effects.
 */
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

/* Takes a line that is either empty or an object's id. */
static bool take_optional_id(Slice *output, Arena *arena, const char **out, Error *err) {
    *out = "";
    return slice_take_prefix(output, S("\n")) || git_script_take_id(output, arena, out, err);
}

/* What a sandbox prints may be anything, and is stored and shown. */
static const char *as_text(const SandboxStep *step, Slice output, size_t max_bytes) {
    SCOPED(Buf) text = {0};
    utf8_printable(&text,
                   utf8_head(scrub(step->keyring->redactor, step->arena, output), max_bytes));
    return arena_text(step->arena, buf_slice(&text));
}

typedef struct {
    CheckoutChanges work; /* Its `tree` is NULL if the checkout has been removed. */
    bool has_start;
} WorkingTree;

/* The two patches differ only around secrets, and so share their other parts. */
typedef struct {
    BlobBatch batch;
    const Scrubber *redactor;
    Buf held;
    PartsWriter shown;
    PartsWriter exact; /* With a redactor, this gets the same bytes unredacted. */
    bool begun;
    bool redacted;
    TestReader *tests; /* If this is set, it is borrowed, and reads what is shown. */
} PatchWriter;

static void patch_writer_free(PatchWriter *patch) {
    parts_writer_free(&patch->shown);
    parts_writer_free(&patch->exact);
    blob_batch_end(&patch->batch);
    buf_free(&patch->held);
}
DEFINE_SCOPED(PatchWriter, patch_writer_free)

static bool show_in_patch(PatchWriter *patch, Slice clean, Error *err) {
    if (patch->tests) {
        test_reader_add(patch->tests, clean);
    }
    return parts_write(&patch->shown, clean, err);
}

static bool add_to_patch(void *arg, Slice bytes, Error *err) {
    PatchWriter *patch = arg;
    SCOPED(Buf) clean = {0};
    buf_add(&patch->held, bytes);
    patch->redacted |= scrub_find(patch->redactor, buf_slice(&patch->held)) != NULL;
    scrub_piece(patch->redactor, &patch->held, &clean, S(""));
    return show_in_patch(patch, buf_slice(&clean), err) &&
           (!patch->redactor || parts_write(&patch->exact, bytes, err));
}

static bool finish_patch(PatchWriter *patch, Arena *arena, Changes *changes, Error *err) {
    if (!patch->begun) {
        return true;
    }
    if (!show_in_patch(patch, scrub(patch->redactor, arena, buf_slice(&patch->held)), err) ||
        !(changes->patch = parts_commit(&patch->shown, arena, err))) {
        return false;
    }
    changes->exact_patch =
        patch->redacted ? parts_commit(&patch->exact, arena, err) : changes->patch;
    return changes->exact_patch != NULL;
}

/* With `whole`, it fails rather than leave out files that lie in a submodule's empty folder. */
static bool capture_read(SandboxStep *step, const CheckoutRef *ref, bool whole, WorkingTree *out,
                         Error *err) {
    Command command = script_command(
        step->arena, "capture.sh",
        STRINGS("tree", ref->path, ref->base_commit, whole ? "whole" : "", ref->base, ref->branch));
    strings_extend(step->arena, &command.spec.argv, ref->inner);
    CommandExit exit;
    Slice *said = &exit.out.head;
    CheckoutChanges *work = &out->work;
    *out = (WorkingTree){{ref->path}};
    if (!git_script_run(step, command, false, &exit, err)) {
        return error_wrap(err, "cannot read the workspace's changes");
    }
    if (said->len == 0 && *ref->path) {
        return true;
    }
    bool understood = git_script_take_id(said, step->arena, &work->tree, err);
    out->has_start = slice_is(slice_split(said, '\n'), "start");
    if (!understood || !take_optional_id(said, step->arena, &work->base_commit, err) ||
        !take_optional_id(said, step->arena, &work->head, err) ||
        !take_optional_id(said, step->arena, &work->merge_head, err) ||
        !git_script_take_id(said, step->arena, &work->commit_tree, err)) {
        return error_wrap(err, "cannot read the workspace's changes");
    }
    work->committed = slice_is(slice_split(said, '\n'), "committed");
    work->unfinished = as_text(step, slice_split(said, '\n'), LINE_MAX_BYTES);
    work->subject = as_text(step, slice_split(said, '\n'), LINE_MAX_BYTES);
    work->changed = said->len > 0;
    work->summary = as_text(step, *said, SUMMARY_MAX_BYTES);
    return true;
}

static bool save_patch(SandboxStep *step, const CheckoutChanges *work, PatchWriter *patch,
                       Error *err) {
    if (!work->changed) {
        return true;
    }
    patch->begun = true;
    Command command = script_command(step->arena, "capture.sh",
                                     STRINGS("patch", work->path, work->base_commit, work->tree));
    command.spec.spool_bytes = PATCH_MAX_BYTES;
    command.sink = add_to_patch;
    command.sink_arg = patch;
    return git_script_run(step, command, false, &(CommandExit){0}, err);
}

static bool add_to_blob(void *writer, Slice bytes, Error *err) {
    return blob_write(writer, bytes, err);
}

static bool save_bundle(SandboxStep *step, const CheckoutRef *ref, CheckoutChanges *work,
                        Error *err) {
    const char *base = work->base_commit;
    bool is_new = !work->committed || (*work->head && !text_equal(work->head, base));
    if (!is_new || !*base || text_equal(base, EMPTY_TREE)) {
        return true;
    }
    OWNED(BlobWriter) bundle = blob_create(&step->driver->blobs, err);
    Command command =
        script_command(step->arena, "capture.sh",
                       STRINGS("bundle", work->path, base, work->commit_tree, BUNDLE_REF, LFS_REF,
                               ref->pushed_commit, work->head, work->merge_head));
    command.spec.spool_bytes = BUNDLE_MAX_BYTES;
    command.sink = add_to_blob;
    command.sink_arg = bundle;
    return bundle && git_script_run(step, command, false, &(CommandExit){0}, err) &&
           (work->bundle = blob_commit(bundle, step->arena, err));
}

static bool read_context(SandboxStep *step, CheckoutChanges *work, Error *err) {
    if (work->committed || !*work->base_commit) {
        return true;
    }
    Command command =
        script_command(step->arena, "capture.sh",
                       STRINGS("context", work->path, work->base_commit, work->commit_tree));
    command.spec.keep_bytes = 2 * CONTEXT_MAX_BYTES;
    CommandExit exit;
    if (!git_script_run(step, command, false, &exit, err)) {
        return false;
    }
    /* Each part has been cut short, perhaps in the middle of a secret, so its last line goes. */
    SCOPED(Buf) whole_lines = {0};
    for (Slice rest = exit.out.head; rest.len;) {
        Slice line = slice_split(&rest, '\n');
        if (!slice_starts_with(rest, S("</"))) {
            buf_add(&whole_lines, line);
            buf_add_byte(&whole_lines, '\n');
        }
    }
    work->context = as_text(step, buf_slice(&whole_lines), CONTEXT_MAX_BYTES);
    return true;
}

static void sum_up(Changes *changes, Arena *arena) {
    SCOPED(Buf) trees = {0};
    SCOPED(Buf) summary = {0};
    EACH (work, changes->checkouts) {
        buf_printf(&trees, "%s %s\n", work->tree, work->path);
        if (work->changed) {
            buf_printf(&summary, "%s/\n%s", *work->path ? work->path : ".", work->summary);
        }
    }
    Digest digest = sha256(buf_slice(&trees));
    changes->tree = arena_printf(arena, "%.*s", OBJECT_ID_DIGITS, digest_hex(&digest, arena));
    changes->summary = arena_text(arena, utf8_head(buf_slice(&summary), SUMMARY_MAX_BYTES));
}

bool git_capture(SandboxStep *step, const void *job_request, void *result, Error *err) {
    CaptureRequest request = *(const CaptureRequest *)job_request;
    Changes *changes = result;
    if (request.checkouts.count == 0) {
        *ARRAY_PUSH(step->arena, &request.checkouts) =
            (CheckoutRef){"", request.base_commit, "", .branch = "", ""};
    }
    OWNED(TestReader) tests = *request.check ? test_reader_new(request.check, step->arena) : NULL;
    SCOPED(PatchWriter) patch = {{&step->driver->blobs}, step->keyring->redactor, .tests = tests};
    patch.shown = patch.exact = (PartsWriter){&patch.batch, request.former_patch};
    changes->lacks_start = true;
    EACH (ref, request.checkouts) {
        WorkingTree read;
        if (!capture_read(step, ref, request.with_bundle, &read, err)) {
            return false;
        }
        if (!read.work.tree) {
            continue;
        }
        if (!save_patch(step, &read.work, &patch, err) ||
            (request.with_bundle && !save_bundle(step, ref, &read.work, err)) ||
            (request.with_context && !read_context(step, &read.work, err))) {
            return error_wrap(err, "cannot save the workspace's changes");
        }
        changes->lacks_start &= !read.has_start;
        *ARRAY_PUSH(step->arena, &changes->checkouts) = read.work;
    }
    if (request.checkouts.count == 1 && changes->checkouts.count == 1) {
        changes->tree = changes->checkouts.items->tree;
        changes->summary = changes->checkouts.items->summary;
    } else {
        sum_up(changes, step->arena);
    }
    if (!finish_patch(&patch, step->arena, changes, err)) {
        return false;
    }
    if (tests) {
        changes->tests = test_reader_finish(tests);
    }
    return true;
}

/* Lets the sandbox read its repositories, and returns the URL of one, which an upload lacks. */
static const char *open_origin(SandboxStep *step, Origins origins, const char *repo) {
    egress_set_origins(step->sandbox->egress, origins);
    return *repo ? origin_url(repo, step->arena) : "";
}

/* A prebuild has the first links already, and may share them with other sandboxes on the disk. */
static bool skip_held_links(SandboxStep *step, const char *path, BundleLinks *links, Error *err) {
    Command command = script_command(step->arena, "repository.sh", STRINGS("holds", path));
    EACH (link, *links) {
        strings_extend(step->arena, &command.spec.argv, link->tips);
    }
    CommandExit exit;
    if (!git_script_run(step, command, false, &exit, err)) {
        return false;
    }
    for (; links->count; links->items++, links->count--) {
        EACH (tip, links->items->tips) {
            if (!slice_contains(exit.out.head, slice_of(*tip))) {
                return true;
            }
        }
    }
    return true;
}

static bool append_blob(const BlobStore *blobs, const char *id, int to, int64_t *size, Error *err) {
    SCOPED(Fd) blob = blob_open(blobs, id, size, err);
    return blob >= 0 && fd_copy(blob, to, err);
}

/* Returns a file in which the bundles follow each other, or -1, and lists the links' sizes. */
static int open_bundles(SandboxStep *step, const CheckoutRequest *request, Buf *sizes, Error *err) {
    const BlobStore *blobs = &step->driver->blobs;
    BundleLinks links = request->links;
    if (links.count && *request->held_commit &&
        !skip_held_links(step, request->path, &links, err)) {
        return -1;
    }
    if (links.count == 0) {
        return blob_open(blobs, request->bundle, NULL, err);
    }
    SCOPED(Fd) all = blob_spool(blobs, step->arena, err);
    EACH (link, links) {
        int64_t size = 0;
        if (all < 0 || !append_blob(blobs, link->bundle, all, &size, err)) {
            return -1;
        }
        buf_printf(sizes, "%" PRId64 " ", size);
    }
    if (!append_blob(blobs, request->bundle, all, NULL, err)) {
        return -1;
    }
    lseek(all, 0, SEEK_SET);
    return fd_steal(&all);
}

bool git_check_out(SandboxStep *step, const void *job_request, void *result, Error *err) {
    const CheckoutRequest *request = job_request;
    const char *base_commit = *request->base_commit ? request->base_commit : request->commit;
    bool is_held = text_equal(request->held_commit, request->commit) &&
                   text_equal(request->held_commit, base_commit);
    bool needs_bundle = *request->bundle && !is_held && !step->resumed;
    SCOPED(Buf) sizes = {0};
    SCOPED(Fd) bundle = needs_bundle ? open_bundles(step, request, &sizes, err) : -1;
    if (needs_bundle && bundle < 0) {
        return false;
    }
    const char *url = open_origin(step, request->origins, request->origin);
    Command command = script_command(step->arena, "repository.sh",
                                     STRINGS("checkout", request->path, url, request->held_commit,
                                             request->commit, request->branch, request->base,
                                             base_commit, buf_text(&sizes)));
    strings_extend(step->arena, &command.spec.argv, request->shallow);
    command.input_fd = needs_bundle ? bundle : 0;
    CommandExit exit;
    if (!git_script_run(step, command, true, &exit, err)) {
        return error_wrap(err, "cannot check the repository out");
    }
    ((CheckoutResult *)result)->warning = as_text(step, slice_trim(exit.out.head), LINE_MAX_BYTES);
    return true;
}

bool git_rename_branch(SandboxStep *step, const void *job_request, void *result, Error *err) {
    const BranchRequest *request = job_request;
    Command command =
        script_command(step->arena, "repository.sh",
                       STRINGS("rename", request->path, request->branch, AGENT_BRANCH_PREFIX));
    CommandExit exit;
    return git_script_run(step, command, true, &exit, err) ||
           error_wrap(err, "cannot move to the session's branch");
}

bool git_sync(SandboxStep *step, const void *job_request, void *job_result, Error *err) {
    const SyncRequest *request = job_request;
    SyncResult *result = job_result;
    SCOPED(Fd) bundle =
        *request->bundle ? blob_open(&step->driver->blobs, request->bundle, NULL, err) : -1;
    if (*request->bundle && bundle < 0) {
        return false;
    }
    /* Only a merge needs the files, and reading them costs a look at each. */
    WorkingTree now = {.work = {.tree = "", .commit_tree = ""}};
    if (*request->commit && !capture_read(step, &request->ref, false, &now, err)) {
        return false;
    }
    if (!now.work.tree) {
        return fail(err, ERR_WORKSPACE, "%s has been removed from the workspace",
                    request->ref.path);
    }
    const char *url = open_origin(step, request->origins, request->origin);
    Command command = script_command(step->arena, "repository.sh",
                                     STRINGS("sync", request->ref.path, url, now.work.commit_tree,
                                             request->pushed_as, request->commit, request->former,
                                             request->synced, request->base, request->base_commit,
                                             request->branch, request->branch_commit,
                                             request->rescue_branch, request->bundle));
    strings_extend(step->arena, &command.spec.argv, request->shallow);
    command.input_fd = *request->bundle ? bundle : 0;
    CommandExit exit;
    if (!git_script_run(step, command, true, &exit, err)) {
        return error_wrap(err, "cannot sync the workspace");
    }
    result->outcome = as_text(step, slice_split(&exit.out.head, '\n'), LINE_MAX_BYTES);
    result->conflicts = as_text(step, slice_trim(exit.out.head), LINE_MAX_BYTES);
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

static bool run_undo_script(SandboxStep *step, const char *action, const CheckoutRef *ref,
                            Strings args, Slice *output, Error *err) {
    Command command =
        script_command(step->arena, "undo.sh", STRINGS(action, ref->path, ref->base_commit));
    strings_extend(step->arena, &command.spec.argv, args);
    CommandExit exit;
    if (!git_script_run(step, command, false, &exit, err)) {
        return false;
    }
    *output = exit.out.head;
    return true;
}

bool undo_prepare(SandboxStep *step, const ExecRequest *request, Strings *trees, Error *err) {
    EACH (ref, request->undoes) {
        WorkingTree now;
        if (!capture_read(step, ref, false, &now, err)) {
            return false;
        }
        const char *tree = "";
        Slice said;
        if (now.work.tree &&
            (!run_undo_script(step, "note", ref, STRINGS(request->undo_id, now.work.tree), &said,
                              err) ||
             !git_script_take_id(&said, step->arena, &tree, err))) {
            return false;
        }
        strings_add(step->arena, trees, tree);
    }
    return true;
}

static bool undo_checkout(SandboxStep *step, const CheckoutRef *ref, const char *before, Buf *paths,
                          Error *err) {
    for (int pass = 0; pass < PASSES_MAX; pass++) {
        WorkingTree now;
        Slice said;
        if (!capture_read(step, ref, false, &now, err)) {
            return false;
        }
        if (!now.work.tree || text_equal(now.work.tree, before)) {
            break;
        }
        if (pass == 0) {
            if (!run_undo_script(step, "keep", ref, STRINGS(before, now.work.tree, UNDONE_REF),
                                 &said, err)) {
                return false;
            }
            utf8_printable(paths, scrub(step->keyring->redactor, step->arena, said));
        }
        if (!run_undo_script(step, "revert", ref, STRINGS(before, now.work.tree), &said, err)) {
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
            !undo_checkout(step, &request->undoes.items[i], trees.items[i], &paths, err)) {
            return error_wrap(err, "cannot undo what the check did to the files");
        }
    }
    *undone = arena_copy(step->arena, utf8_head(buf_slice(&paths), UNDONE_MAX_BYTES));
    return true;
}
