/* The tools that read and change one file. */
#include "common/io/offload.h"
#include "services/driver/tools/replace.h"
#include "services/driver/tools/tool.h"
#include "services/shared/picture.h"

#include <inttypes.h>

#define DEFAULT_LINES 2000
#define LINE_MAX_BYTES (4 * KIB)
/* More than can be shown. */
#define FETCHED_BYTES (2 * TOOL_RESULT_MAX_BYTES)

/* What the tools that change a file share. */

typedef struct {
    const ToolCall *call;
    const char *argument;
    Slice file;
} MarkCheck;

bool tool_load(const ToolCall *call, Buf *content, Error *err) {
    const char *path = tool_path(call);
    Command command = script_command(call->arena, "file.sh", STRINGS("load", path));
    CommandExit exit;
    if (!step_load(call->step, command, TOOL_FILE_MAX_BYTES, content, &exit, err)) {
        return error_wrap(err, "%s", path);
    }
    return exit_check(&exit, ERR_TOOL, err);
}

static bool check_marks(void *arg, Error *err) {
    const MarkCheck *check = arg;
    Slice text = json_slice_at(check->call->arguments, check->argument);
    const char *name = keyring_added_mark(check->call->step->keyring, text, check->file);
    return !name ||
           fail(err, ERR_TOOL,
                "nothing was changed: %s holds the value of the secret %s, or the mark that you "
                "are shown in its place, and neither can be matched or written. Edit the text "
                "around it, or refer to the secret by its name",
                check->argument, name);
}

bool tool_check_marks(const ToolCall *call, const char *argument, Slice file, Error *err) {
    return offload(check_marks, &(MarkCheck){call, argument, file}, err);
}

bool tool_store(const ToolCall *call, Slice content, Error *err) {
    const char *bytes = arena_printf(call->arena, "%zu", content.len);
    Command command =
        script_command(call->arena, "file.sh", STRINGS("store", tool_path(call), bytes));
    command.input = content;
    command.spec.timeout_ms = MINUTE_MS;
    /* Once begun it is seen through, since killing it would leave half a file. */
    SCOPED(Shield) shield = fiber_shield();
    CommandExit exit;
    if (!step_execute(call->step, command, &exit, err)) {
        return step_check_disk(call->step, err);
    }
    return exit_check(&exit, ERR_TOOL, err);
}

/* Returns whether the line was UTF-8. */
static bool add_line(const ToolCall *call, Buf *text, int64_t number, Slice line) {
    const Scrubber *redactor = call->step->keyring->redactor;
    slice_take_suffix(&line, S("\r"));
    bool cut = line.len > LINE_MAX_BYTES;
    line = (cut ? redact_head : scrub)(redactor, call->arena, line);
    buf_printf(text, "%6" PRId64 "\t", number);
    utf8_repair(text, utf8_head(line, LINE_MAX_BYTES));
    buf_add_text(text, cut || line.len > LINE_MAX_BYTES ? " [... the line goes on]\n" : "\n");
    return utf8_valid(utf8_head(line, LINE_MAX_BYTES));
}

static Slice number_lines(const ToolCall *call, Slice lines, bool cut, int64_t first,
                          int64_t last) {
    SCOPED(Buf) text = {0};
    bool utf8 = true;
    for (int64_t number = first; lines.len; number++) {
        size_t before = text.len;
        Slice line = slice_split(&lines, '\n');
        utf8 &= add_line(call, &text, number, line);
        if (number > last || (cut && lines.len == 0) || text.len > TOOL_TEXT_MAX_BYTES) {
            buf_truncate(&text, before);
            buf_printf(&text, "[the file goes on; read it with offset %" PRId64 "]", number);
            break;
        }
    }
    if (text.len == 0) {
        buf_add_text(&text,
                     first == 1 ? "[the file is empty]" : "[the file ends before that line]");
    }
    if (!utf8) {
        buf_add_text(&text, "[the file is not UTF-8; " UTF8_REPLACEMENT " stands for other bytes]");
    }
    return arena_copy(call->arena, buf_slice(&text));
}

bool tool_show_picture(const ToolCall *call, const char *name, Slice bytes, ToolResult *result,
                       Error *err) {
    Picture picture;
    if (!picture_check(bytes, &picture, err)) {
        return fail(err, ERR_TOOL, "%s cannot be shown: %s", name, err->message);
    }
    if (scrub_find(call->step->keyring->redactor, bytes)) {
        return fail(err, ERR_TOOL, "%s cannot be shown: its bytes hold a secret", name);
    }
    const char *blob = blob_save(&call->step->driver->blobs, bytes, call->arena, err);
    const char *about = arena_printf(call->arena, "[%s, %" PRId64 " by %" PRId64 " pixels]",
                                     picture.media_type, picture.width, picture.height);
    *result = (ToolResult){slice_of(about), .image = blob, picture.media_type};
    return blob != NULL;
}

static bool read_picture(const ToolCall *call, ToolResult *result, Error *err) {
    const char *path = tool_path(call);
    Command command = script_command(call->arena, "file.sh",
                                     STRINGS("start", path, SLICE_INT(PICTURE_MAX_BYTES + 1).data));
    SCOPED(Buf) bytes = {0};
    CommandExit exit;
    return step_load(call->step, command, PICTURE_MAX_BYTES + 1, &bytes, &exit, err) &&
           exit_check(&exit, ERR_TOOL, err) &&
           tool_show_picture(call, path, buf_slice(&bytes), result, err);
}

bool tool_read(const ToolCall *call, ToolResult *result, Error *err) {
    int64_t first = min_int(max_int(json_int_at(call->arguments, "offset"), 1), INT32_MAX);
    int64_t limit = min_int(json_int_at(call->arguments, "limit"), INT32_MAX);
    int64_t last = first + (limit ? limit : DEFAULT_LINES) - 1;
    /* One line and a few bytes more than is shown, to learn whether there is more. */
    Command command = script_command(
        call->arena, "file.sh",
        STRINGS("lines", tool_path(call), SLICE_INT(first).data, SLICE_INT(last + 1).data,
                SLICE_INT(LINE_MAX_BYTES + 8).data, SLICE_INT(FETCHED_BYTES).data));
    command.spec.keep_bytes = 2 * FETCHED_BYTES;
    CommandExit exit;
    if (!step_inspect(call->step, command, &exit, err) || !exit_check(&exit, ERR_TOOL, err)) {
        return false;
    }
    Slice lines = exit.out.head;
    if (picture_type(lines) && (slice_contains(lines, S("\0")) || !utf8_valid(lines))) {
        return read_picture(call, result, err);
    }
    if (slice_starts_with(lines, S("\xFF\xFE")) || slice_starts_with(lines, S("\xFE\xFF"))) {
        return fail(err, ERR_TOOL, "%s is UTF-16; read it with `iconv -f UTF-16`", tool_path(call));
    }
    if (slice_contains(lines, S("\0"))) {
        return fail(err, ERR_TOOL, "%s is binary; look into it with bash", tool_path(call));
    }
    slice_take_prefix(&lines, S(UTF8_BOM));
    result->output = number_lines(call, lines, exit.out.head.len >= FETCHED_BYTES, first, last);
    return true;
}

typedef struct {
    const json_t *arguments;
    Buf before;
    Buf after;
} Edit;

static void edit_free(Edit *edit) {
    buf_free(&edit->before);
    buf_free(&edit->after);
}
DEFINE_SCOPED(Edit, edit_free)

static bool apply_edit(void *arg, Error *err) {
    Edit *edit = arg;
    return replace_text(buf_slice(&edit->before), json_slice_at(edit->arguments, "old_string"),
                        json_slice_at(edit->arguments, "new_string"),
                        json_is_true(json_at(edit->arguments, "replace_all")), &edit->after, err);
}

static bool plan_edit(const ToolCall *call, Edit *edit, Error *err) {
    if (!tool_load(call, &edit->before, err) ||
        !tool_check_marks(call, "old_string", buf_slice(&edit->before), err) ||
        !tool_check_marks(call, "new_string", buf_slice(&edit->before), err)) {
        return false;
    }
    if (!offload(apply_edit, edit, err)) {
        return fail(err, ERR_TOOL, "%s: %s", tool_path(call), err->message);
    }
    return true;
}

bool tool_edit(const ToolCall *call, ToolResult *result, Error *err) {
    SCOPED(Edit) edit = {call->arguments, .after.limit = 2 * TOOL_FILE_MAX_BYTES};
    if ((!call->step->resumed && !plan_edit(call, &edit, err)) ||
        !tool_store(call, buf_slice(&edit.after), err)) {
        return false;
    }
    result->output = slice_of(arena_printf(call->arena, "Edited %s", tool_path(call)));
    return true;
}

typedef struct {
    Slice content;
    Buf before;
    Buf after;
} Write;

static void write_free(Write *write) {
    buf_free(&write->before);
    buf_free(&write->after);
}
DEFINE_SCOPED(Write, write_free)

static bool apply_write(void *arg, Error *err) {
    Write *write = arg;
    return replace_whole(buf_slice(&write->before), write->content, &write->after, err);
}

static bool plan_write(const ToolCall *call, Write *write, Error *err) {
    if (!tool_load(call, &write->before, err)) {
        /* A file that is absent, or that the model cannot have read, has no form to keep. */
        if (!error_is(err, ERR_TOOL) && !error_is(err, ERR_TOO_LARGE)) {
            return false;
        }
        buf_truncate(&write->before, 0);
    }
    if (!tool_check_marks(call, "content", buf_slice(&write->before), err)) {
        return false;
    }
    if (!offload(apply_write, write, err)) {
        return fail(err, ERR_TOOL, "%s: %s", tool_path(call), err->message);
    }
    return true;
}

bool tool_write(const ToolCall *call, ToolResult *result, Error *err) {
    SCOPED(Write) write = {json_slice_at(call->arguments, "content")};
    if ((!call->step->resumed && !plan_write(call, &write, err)) ||
        !tool_store(call, buf_slice(&write.after), err)) {
        return false;
    }
    const char *kept = write.after.len > write.content.len
                           ? ", keeping the file's CRLF line endings or byte order mark"
                           : "";
    result->output =
        slice_of(arena_printf(call->arena, "Wrote %zu bytes to %s%s",
                              max_size(write.after.len, write.content.len), tool_path(call), kept));
    return true;
}
