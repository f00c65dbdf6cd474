#include "services/shared/audit/format.h"

#include "common/blob/blob.h"

#include <inttypes.h>

const char *audit_patch_of(const char *type, Slice payload, Arena *arena) {
    if (!slice_contains(S(NAMES_A_PATCH), slice_of(arena_printf(arena, "'%s'", type)))) {
        return "";
    }
    OWNED(json_t) event = json_parse(payload, IGNORE_ERROR);
    Slice id = json_slice_at(event, "data.patch");
    return blob_id_valid(id) ? arena_text(arena, id) : "";
}

const char *audit_seal(const ChainKey *key, Hasher *sealed, Arena *arena) {
    Digest lines = hasher_finish(sealed);
    Digest seal = chain_link(key, "export", 0, S(""), digest_slice(&lines));
    return digest_hex(&seal, arena);
}

void audit_reader_free(AuditReader *reader) {
    buf_free(&reader->partial);
}

bool audit_read(void *arg, Slice bytes, Error *err) {
    AuditReader *reader = arg;
    reader->partial.limit = AUDIT_LINE_MAX_BYTES;
    while (bytes.len) {
        size_t end = slice_find(bytes, S("\n"));
        buf_add(&reader->partial, slice_head(bytes, end));
        if (reader->partial.overflowed) {
            return fail(err, ERR_TOO_LARGE, "line %" PRId64 " is over %ld MiB", reader->number + 1,
                        AUDIT_LINE_MAX_BYTES / MIB);
        }
        if (end == NOT_FOUND) {
            break;
        }
        bytes = slice_skip(bytes, end + 1);
        reader->number++;
        Slice line = slice_trim(buf_slice(&reader->partial));
        slice_take_prefix(&line, S(UTF8_BOM));
        if (line.len && !reader->take(reader->arg, line, err)) {
            return error_wrap(err, "line %" PRId64, reader->number);
        }
        buf_clear(&reader->partial);
    }
    return true;
}
