/* The tools that change files: write, edit and apply_patch. */
#include "common/io/offload.h"
#include "services/driver/tools/editing/hunks.h"
#include "services/driver/tools/files.h"

#define CONTEXT_LINES 2
/* Of a long run of changed lines, this many are shown at either end. */
#define RANGE_END_LINES 12
#define CHANGE_WORDS 3 /* store.sh takes so many for each change. */
#define LINES_SHOWN_MAX_BYTES (6 * KIB)
#define CONTENTS_MAX_BYTES (2 * TOOL_FILE_MAX_BYTES)
#define FITTED_NOTE \
    " Your text differed from the file's in spacing or quotes, and was fitted to it."

/* All that one call does to files, and what the model is then told. */
typedef struct {
    const ToolCall *call;
    Strings changes; /* These are the arguments of store.sh. */
    Buf contents;
    Buf report;
    Buf evidence; /* These lines of a file follow the message of a failure. */
} Plan;

static void plan_free(Plan *plan) {
    buf_free(&plan->contents);
    buf_free(&plan->report);
    buf_free(&plan->evidence);
}
DEFINE_SCOPED(Plan, plan_free)

/* What is to become of one file. It is worked out on a thread, since the file may be large. */
typedef struct {
    const ToolCall *call;
    const char *path;
    Slice content;    /* If its `data` is set, this replaces all of the file. */
    PatchHunks hunks; /* With neither of these, the call's arguments are those of `edit`. */
    Buf before;
    Edited edited;
} Change;

static void change_free(Change *change) {
    buf_free(&change->before);
    edited_free(&change->edited);
}
DEFINE_SCOPED(Change, change_free)

static void show_lines(const ToolCall *call, Slice file, const LineRanges *ranges, size_t context,
                       Buf *out) {
    size_t next = 1;
    bool skipped = false;
    slice_take_prefix(&file, S(UTF8_BOM));
    for (const LineRange *range = ranges->items; range < ranges->items + ranges->count; range++) {
        size_t end = range->first + range->count;
        for (; file.len && next < end + context && out->len < LINES_SHOWN_MAX_BYTES; next++) {
            Slice line = slice_split(&file, '\n');
            bool is_inner = next >= range->first + RANGE_END_LINES && next + RANGE_END_LINES < end;
            if (next + context < range->first || (is_inner && context)) {
                skipped = slice_contains(buf_slice(out), S("\t")) && context;
                continue;
            }
            buf_add_text(out, skipped ? "   ...\n" : "");
            add_numbered_line(call, out, (int64_t)next, line);
            skipped = false;
        }
    }
    if (ranges->count && (ranges->more || out->len >= LINES_SHOWN_MAX_BYTES)) {
        buf_add_text(out, "[and more]\n");
    }
}

static bool load(Change *change, Error *err) {
    const ToolCall *call = change->call;
    CommandExit exit;
    if (!file_load(call->step, change->path, TOOL_FILE_MAX_BYTES, &change->before, &exit, err)) {
        return error_wrap(err, "%s", change->path);
    }
    return change->content.data ? exit_check(&exit, ERR_TOOL, err)
                                : exit_check_path(call, &exit, change->path, err);
}

/* Fails if `text` has a redaction mark where the model means the secret that it hides. */
static bool check_marks(const Change *change, const char *what, Slice text, Error *err) {
    const Keyring *keyring = change->call->step->keyring;
    const char *name = keyring_added_mark(keyring, text, buf_slice(&change->before));
    return !name ||
           fail(err, ERR_TOOL,
                "nothing was changed: %s holds the value of the secret %s, or the mark that you "
                "are shown in its place, and neither can be matched or written. Edit the text "
                "around it, or refer to the secret by its name",
                what, name);
}

static bool work_out(void *arg, Error *err) {
    Change *change = arg;
    Slice before = buf_slice(&change->before);
    if (change->content.data) {
        return check_marks(change, "the content", change->content, err) &&
               replace_whole(before, change->content, &change->edited.after, err);
    }
    if (change->hunks.count) {
        EACH (hunk, change->hunks) {
            if (!check_marks(change, "the patch", hunk->old_text, err) ||
                !check_marks(change, "the patch", hunk->new_text, err)) {
                return false;
            }
        }
        return hunks_apply(before, change->hunks, &change->edited, err);
    }
    const json_t *arguments = change->call->arguments;
    Slice old_text = json_slice_at(arguments, "old_string");
    Slice new_text = json_slice_at(arguments, "new_string");
    return check_marks(change, "old_string", old_text, err) &&
           check_marks(change, "new_string", new_text, err) &&
           replace_text(before, old_text, new_text, json_is_true(json_at(arguments, "replace_all")),
                        &change->edited, err);
}

/* Adds the storing of the changed file, under the name `target`, to the plan. */
static bool plan_change(Plan *plan, Change *change, const char *target, Error *err) {
    const ToolCall *call = plan->call;
    if (!load(change, err)) {
        /* A file that is absent, or that the model cannot have read, has no form to keep. */
        if (!change->content.data || !(error_is(err, ERR_TOOL) || error_is(err, ERR_TOO_LARGE))) {
            return false;
        }
        buf_truncate(&change->before, 0);
    }
    Buf *after = &change->edited.after;
    after->limit = CONTENTS_MAX_BYTES;
    if (!offload(work_out, change, err)) {
        show_lines(call, buf_slice(&change->before), &change->edited.lines, 0, &plan->evidence);
        return fail(err, ERR_TOOL, "%s: %s", change->path, err->message);
    }
    buf_add(&plan->contents, buf_slice(after));
    if (plan->contents.len > CONTENTS_MAX_BYTES) {
        return fail(err, ERR_TOOL, "the files come to over %ld MiB", CONTENTS_MAX_BYTES / MIB);
    }
    strings_extend(call->arena, &plan->changes,
                   STRINGS("store", target, arena_printf(call->arena, "%zu", after->len)));
    return true;
}

static void report_edit(Plan *plan, const Change *change, const char *path) {
    const Edited *edited = &change->edited;
    SCOPED(Buf) lines = {0};
    if (plan->report.len < LINES_SHOWN_MAX_BYTES) {
        show_lines(plan->call, buf_slice(&edited->after), &edited->lines, CONTEXT_LINES, &lines);
    }
    buf_printf(&plan->report, "Edited %s.%s\n%s", path, edited->fitted ? FITTED_NOTE : "",
               buf_text(&lines));
}

/* This is the call's command with effects. */
static bool store(const Plan *plan, Error *err) {
    const ToolCall *call = plan->call;
    Command command = script_command(call->arena, "store.sh", plan->changes);
    command.input = buf_slice(&plan->contents);
    command.spec.timeout_ms = MINUTE_MS;
    if (plan->changes.count == CHANGE_WORDS && text_equal(plan->changes.items[0], "store")) {
        command.spec.overwrites = plan->changes.items[1];
    }
    /* Once begun it is seen through, since killing it would leave half a file. */
    SCOPED(Shield) shield = fiber_shield();
    CommandExit exit;
    if (!step_execute(call->step, command, &exit, err)) {
        return step_check_disk(call->step, err);
    }
    return exit_check(&exit, ERR_TOOL, err);
}

static bool carry_out(const ToolCall *call, bool (*make)(Plan *plan, Error *err),
                      ToolResult *result, Error *err) {
    SCOPED(Plan) plan = {call};
    if (call->step->resumed) {
        buf_add_text(&plan.report, "The change was made.");
    } else if (!make(&plan, err)) {
        if (plan.evidence.len == 0) {
            return false;
        }
        buf_clear(&plan.report);
        buf_printf(&plan.report, "Error: %s:\n%s", err->message, buf_text(&plan.evidence));
    }
    if (plan.evidence.len == 0 && !store(&plan, err)) {
        return false;
    }
    Slice report = scrub(call->step->keyring->redactor, call->arena, buf_slice(&plan.report));
    *result = (ToolResult){arena_copy(call->arena, utf8_head(report, TOOL_TEXT_MAX_BYTES)),
                           .is_error = plan.evidence.len > 0};
    return true;
}

static bool plan_edit(Plan *plan, Error *err) {
    SCOPED(Change) change = {plan->call, tool_path(plan->call)};
    if (!plan_change(plan, &change, change.path, err)) {
        return false;
    }
    report_edit(plan, &change, change.path);
    return true;
}

bool tool_edit(const ToolCall *call, ToolResult *result, Error *err) {
    return carry_out(call, plan_edit, result, err);
}

static bool plan_content(Plan *plan, const char *path, Slice content, Error *err) {
    SCOPED(Change) change = {plan->call, path, content};
    if (!plan_change(plan, &change, path, err)) {
        return false;
    }
    size_t bytes = change.edited.after.len;
    buf_printf(&plan->report, "Wrote %zu bytes to %s%s", bytes, path,
               bytes > content.len ? ", keeping the file's CRLF line endings or byte order mark"
                                   : "");
    return true;
}

static bool plan_write(Plan *plan, Error *err) {
    const ToolCall *call = plan->call;
    return plan_content(plan, tool_path(call), json_slice_at(call->arguments, "content"), err);
}

bool tool_write(const ToolCall *call, ToolResult *result, Error *err) {
    return carry_out(call, plan_write, result, err);
}

static bool plan_update(Plan *plan, const PatchFile *file, Error *err) {
    const char *target = file->moved_to ? file->moved_to : file->path;
    if (!text_equal(target, file->path)) {
        strings_extend(plan->call->arena, &plan->changes, STRINGS("move", file->path, target));
        buf_printf(&plan->report, "Moved %s to %s.\n", file->path, target);
    }
    if (file->hunks.count == 0) {
        return true;
    }
    SCOPED(Change) change = {plan->call, file->path, .hunks = file->hunks};
    if (!plan_change(plan, &change, target, err)) {
        return false;
    }
    report_edit(plan, &change, target);
    return true;
}

/* Each file is worked out from what is on disk, so it can be in a patch only once. */
static bool merge_files(PatchFiles given, Arena *arena, PatchFiles *out, Error *err) {
    Strings named = {0};
    EACH (file, given) {
        file->path = path_spelled_out(file->path, arena);
        file->moved_to = file->moved_to ? path_spelled_out(file->moved_to, arena) : NULL;
        PatchFile *last = out->count ? &out->items[out->count - 1] : NULL;
        if (last && last->action == PATCH_DELETE && file->action == PATCH_ADD &&
            text_equal(last->path, file->path)) {
            *last = *file;
            continue;
        }
        if (strings_have(named, file->path) || strings_have(named, file->moved_to)) {
            return fail(err, ERR_TOOL, "%s is in the patch twice; put all its hunks under one line",
                        strings_have(named, file->path) ? file->path : file->moved_to);
        }
        strings_extend(arena, &named,
                       STRINGS(file->path, file->moved_to ? file->moved_to : file->path));
        *ARRAY_PUSH(arena, out) = *file;
    }
    return true;
}

static bool plan_file(Plan *plan, const PatchFile *file, Error *err) {
    if (file->action == PATCH_UPDATE) {
        return plan_update(plan, file, err);
    }
    if (file->action == PATCH_DELETE) {
        strings_extend(plan->call->arena, &plan->changes, STRINGS("remove", file->path, ""));
        buf_printf(&plan->report, "Deleted %s.\n", file->path);
        return true;
    }
    if (!plan_content(plan, file->path, file->content, err)) {
        return false;
    }
    buf_add_text(&plan->report, ".\n");
    return true;
}

static bool plan_patch(Plan *plan, Error *err) {
    Arena *arena = plan->call->arena;
    PatchFiles given = {0};
    PatchFiles files = {0};
    if (!patch_parse(json_slice_at(plan->call->arguments, PATCH_ARGUMENT), arena, &given, err) ||
        !merge_files(given, arena, &files, err)) {
        return fail(err, ERR_TOOL, "no file was changed: %s", err->message);
    }
    EACH (file, files) {
        if (!plan_file(plan, file, err)) {
            return error_wrap(err, "no file was changed");
        }
    }
    return true;
}

bool tool_apply_patch(const ToolCall *call, ToolResult *result, Error *err) {
    return carry_out(call, plan_patch, result, err);
}
