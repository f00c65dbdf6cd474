/* The routes that list, download and upload a sandbox's files. Paths mean nothing on this host. */
#include "services/gateway/app/sandbox.h"
#include "services/gateway/routes/handlers.h"

#define PATH_MAX_BYTES 4096
#define LISTING_MAX_BYTES (2 * MIB)
#define PATHS_FOUND_MAX 50

static bool query_path(Call *call, const char *fallback, const char **out) {
    Slice path = http_query(call->http, "path");
    if (path.len > PATH_MAX_BYTES || slice_contains(path, S("\0")) || !utf8_valid(path) ||
        (!path.len && !fallback)) {
        return refuse_query(call, "path", "must be 1 to %d bytes of UTF-8, without NUL",
                            PATH_MAX_BYTES);
    }
    *out = path.len ? path.data : fallback;
    return true;
}

static json_t *entry_json(Slice record) {
    Slice name = slice_split(&record, '/');
    Slice kind = slice_split(&record, '/');
    int64_t size = 0;
    int64_t modified_s = 0;
    slice_to_int(slice_split(&record, '/'), &size);
    slice_to_int(slice_split(&record, '/'), &modified_s);
    Slice mode = slice_split(&record, '/');
    JsonMember members[] = {
        {"name", json_text(name)},
        {"type", json_string(slice_is(kind, "f")   ? "file"
                             : slice_is(kind, "d") ? "directory"
                             : slice_is(kind, "l") ? "symlink"
                                                   : "other")},
        {"size_bytes", json_integer(size)},
        {"modified_at", json_time(min_int(max_int(modified_s, 0), UINT32_MAX) * SECOND_MS)},
        {"mode", json_text(mode)},
        {"target", record.len ? json_text(record) : json_null()},
    };
    return JSON_FROM(members);
}

bool get_files(Call *call) {
    const char *path = NULL;
    ListPage *page = &call->page; /* Its cursor counts the entries before. */
    SCOPED(Script) script = {call->ctx, call->id, "path"};
    SCOPED(Buf) listing = {.limit = LISTING_MAX_BYTES};
    if (!query_path(call, ".", &path) || !query_page(call, OLDEST_FIRST)) {
        return false;
    }
    page->cursor = min_int(page->cursor, INT32_MAX);
    if (!script_start(
            &script, STREAM_FILES,
            STRINGS("list", path, SLICE_INT(page->cursor).data, SLICE_INT(page->limit + 1).data)) ||
        !script_finish(&script, &listing)) {
        return false;
    }
    json_t *items = json_array();
    Slice rest = buf_slice(&listing);
    while (rest.len && json_array_size(items) < (size_t)page->limit) {
        json_array_append_new(items, entry_json(slice_split(&rest, '\0')));
    }
    page->next_cursor = rest.len ? page->cursor + page->limit : 0;
    return respond_list(call, "files", items);
}

bool get_paths(Call *call) {
    const char *part = NULL;
    SCOPED(Script) script = {call->ctx, call->id, "q"};
    SCOPED(Buf) found = {.limit = LISTING_MAX_BYTES};
    if (!query_text(call, "q", PATH_MAX_BYTES, &part) ||
        !script_start(&script, STREAM_FILES,
                      STRINGS("find", ".", part, SLICE_INT(PATHS_FOUND_MAX).data)) ||
        !script_finish(&script, &found)) {
        return false;
    }
    json_t *paths = json_array();
    for (Slice rest = buf_slice(&found); rest.len && json_array_size(paths) < PATHS_FOUND_MAX;) {
        json_array_append_new(paths, json_text(slice_split(&rest, '\n')));
    }
    return respond_json(call, 200, json_pack("{so}", "paths", paths));
}

/* Leaves what follows the size's line in `first`. */
static bool read_size(Script *script, Buf *first, int64_t *size) {
    while (!slice_contains(buf_slice(first), S("\n")) && first->len < INT_TEXT_BYTES &&
           !script->ended) {
        if (!script_read(script)) {
            return false;
        }
        buf_add(first, buf_slice(&script->output));
    }
    Slice rest = buf_slice(first);
    if (!slice_to_int(slice_split(&rest, '\n'), size) || *size < 0 || *size > TRANSFER_MAX_BYTES) {
        return fail(script->ctx->err, ERR_SYSTEM, "the sandbox did not give a file's size");
    }
    buf_consume(first, first->len - rest.len);
    return true;
}

bool get_file_content(Call *call) {
    const char *path = NULL;
    SCOPED(Script) script = {call->ctx, call->id, "path"};
    SCOPED(Buf) first = {0};
    int64_t size = 0;
    if (!query_path(call, NULL, &path) ||
        !script_start(&script, STREAM_FILES,
                      STRINGS("download", path, SLICE_INT(TRANSFER_MAX_BYTES).data))) {
        return false;
    }
    script_end_input(&script);
    if (!read_size(&script, &first, &size)) {
        return false;
    }
    /* A browser must never take it for a page of this origin. */
    http_set_header(call->http, "Content-Type", "application/octet-stream");
    http_set_header(call->http, "Content-Disposition", "attachment");
    http_set_header(call->http, "X-Content-Type-Options", "nosniff");
    http_set_header(call->http, "Cache-Control", "no-store");
    http_begin(call->http, 200, size);
    size_t left = text_equal(call->http->message.method, "HEAD") ? 0 : (size_t)size;
    Slice piece = slice_head(buf_slice(&first), left);
    while (http_send(call->http, piece, IGNORE_ERROR) && (left -= piece.len) && !script.ended &&
           script_read(&script)) {
        piece = slice_head(buf_slice(&script.output), left);
    }
    http_end(call->http, left == 0);
    return true;
}

/* If the script has stopped reading, that is no failure here: its exit says why. */
static bool send_body(Call *call, Script *script, uint64_t *size) {
    const HttpMessage *message = &call->http->message;
    for (bool taken = true; taken && message->stage != HTTP_COMPLETE;) {
        if (!call_read_piece(call, TRANSFER_MAX_BYTES, size)) {
            return false;
        }
        taken = stream_write(script->stream, (GuestFrame){FRAME_INPUT}, buf_slice(&message->body),
                             deadline_in(HTTP_WRITE_MS), IGNORE_ERROR);
    }
    return true;
}

bool put_file_content(Call *call) {
    const char *path = NULL;
    const char *trailer = id_make(call->arena, "end", random_digest());
    SCOPED(Script) script = {call->ctx, call->id, "path"};
    uint64_t size = 0;
    if (!query_path(call, NULL, &path) ||
        !call_check_size(call, call->http->message.content_length, TRANSFER_MAX_BYTES) ||
        !script_start(&script, STREAM_FILES, STRINGS("upload", path, trailer)) ||
        !send_body(call, &script, &size)) {
        return false;
    }
    if (call->http->message.stage == HTTP_COMPLETE) {
        guest_frame_send(script.stream, &(GuestFrame){FRAME_INPUT, .data = slice_of(trailer)});
    }
    SCOPED(Buf) nothing = {.limit = KIB};
    OWNED(json_t) file = json_pack("{ss sI}", "path", path, "size_bytes", (int64_t)size);
    if (!script_finish(&script, &nothing) ||
        !sandbox_log_use(call->ctx, call->id, (DirectUse){"file.uploaded", .writes = true},
                         json_incref(file))) {
        return false;
    }
    return respond_json(call, 200, STEAL(file));
}
