/* The tool that reads a file. */
#include "services/driver/tools/files.h"

#include "services/shared/picture.h"

#include <inttypes.h>

#define DEFAULT_LINES 2000
#define LINE_MAX_BYTES (4 * KIB)
/* More than can be shown. */
#define FETCHED_BYTES (TOOL_READ_MAX_BYTES + 2 * LINE_MAX_BYTES)
#define SHOWN_MAX_BYTES (TOOL_READ_MAX_BYTES - 512)
/* Nearly every source file is shorter, and so takes one exchange with the sandbox. */
#define START_BYTES (256 * KIB)

static bool fetch_start(SandboxStep *step, const char *path, CommandExit *exit, Error *err) {
    Command command =
        script_command(step->arena, "file.sh", STRINGS("start", path, SLICE_INT(START_BYTES).data));
    command.spec.keep_bytes = 2 * START_BYTES;
    command.spec.prints = path;
    return step_inspect(step, command, exit, err);
}

static bool is_whole(const CommandExit *start) {
    return start->out.head.len < START_BYTES;
}

bool file_load(SandboxStep *step, const char *path, int64_t max_bytes, Buf *into, CommandExit *exit,
               Error *err) {
    if (!fetch_start(step, path, exit, err)) {
        return false;
    }
    if (is_whole(exit) && (int64_t)exit->out.head.len <= max_bytes) {
        buf_add(into, exit->out.head);
        return true;
    }
    Command command = script_command(step->arena, "file.sh", STRINGS("load", path));
    return step_load(step, command, max_bytes, into, exit, err);
}

bool add_numbered_line(const ToolCall *call, Buf *text, int64_t number, Slice line) {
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
        utf8 &= add_numbered_line(call, &text, number, line);
        if (number > last || (cut && lines.len == 0) || text.len > SHOWN_MAX_BYTES) {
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

/* One line and a few bytes more than is shown are fetched, to learn whether there is more. */
static bool fetch_lines(const ToolCall *call, int64_t first, int64_t last, CommandExit *exit,
                        Error *err) {
    Command command = script_command(
        call->arena, "file.sh",
        STRINGS("lines", tool_path(call), SLICE_INT(first).data, SLICE_INT(last + 1).data,
                SLICE_INT(LINE_MAX_BYTES + 8).data, SLICE_INT(FETCHED_BYTES).data));
    command.spec.keep_bytes = 2 * FETCHED_BYTES;
    return step_inspect(call->step, command, exit, err) && exit_check(exit, ERR_TOOL, err);
}

static Slice after_lines(Slice text, int64_t count) {
    for (; count > 0 && text.len; count--) {
        slice_split(&text, '\n');
    }
    return text;
}

bool tool_read(const ToolCall *call, ToolResult *result, Error *err) {
    int64_t first = min_int(max_int(json_int_at(call->arguments, "offset"), 1), INT32_MAX);
    int64_t limit = min_int(json_int_at(call->arguments, "limit"), INT32_MAX);
    int64_t last = first + (limit ? limit : DEFAULT_LINES) - 1;
    const char *path = tool_path(call);
    CommandExit exit;
    if (!fetch_start(call->step, path, &exit, err) || !exit_check_path(call, &exit, path, err)) {
        return false;
    }
    Slice start = exit.out.head;
    bool whole = is_whole(&exit);
    if (picture_type(start) &&
        (slice_contains(start, S("\0")) || !utf8_valid(utf8_complete(start)))) {
        return whole ? tool_show_picture(call, path, start, result, err)
                     : read_picture(call, result, err);
    }
    if (!whole && !fetch_lines(call, first, last, &exit, err)) {
        return false;
    }
    Slice lines = whole ? after_lines(start, first - 1) : exit.out.head;
    lines.len -= after_lines(lines, last + 2 - first).len;
    if (slice_starts_with(lines, S("\xFF\xFE")) || slice_starts_with(lines, S("\xFE\xFF"))) {
        return fail(err, ERR_TOOL, "%s is UTF-16; read it with `iconv -f UTF-16`", path);
    }
    if (slice_contains(lines, S("\0"))) {
        return fail(err, ERR_TOOL, "%s is binary; look into it with bash", path);
    }
    slice_take_prefix(&lines, S(UTF8_BOM));
    result->output = number_lines(call, lines, !whole && lines.len >= FETCHED_BYTES, first, last);
    return true;
}
