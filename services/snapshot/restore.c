#include "common/wire/compress.h"
#include "services/snapshot/builder.h"
#include "services/snapshot/channel.h"
#include "services/snapshot/tasks.h"

/* The driver has held what the manifest says against the limits, so a pack may hold no more. */
static bool unpack(Builder *builder, const Note *note, Buf *plain, Arena *arena, Error *err) {
    buf_clear(plain);
    const Pack *pack = expand_frame(plain, note->bytes, (size_t)note->content.bytes, err)
                           ? wire_decode(arena, &WIRE_PACK, buf_slice(plain), err)
                           : NULL;
    if (!pack) {
        return fail(err, ERR_SNAPSHOT_DAMAGED, "a pack: %s", err->message);
    }
    if ((int64_t)pack->entries.count != note->content.entries) {
        return fail(err, ERR_SNAPSHOT_DAMAGED, "a pack is not what its manifest says");
    }
    return builder_add(builder, pack, err);
}

bool task_restore(int files, Error *err) {
    OWNED(Builder) builder = builder_new(files, err);
    SCOPED(Buf) plain = {0};
    while (builder) {
        SCOPED(Arena) arena = {0};
        const Note *note = channel_receive(&arena, err);
        if (note && note->kind == NOTE_DONE) {
            Note keys = {NOTE_KEYS};
            return builder_finish(builder, &keys.bytes, err) && channel_send(&keys, err);
        }
        if (!note || !unpack(builder, note, &plain, &arena, err)) {
            break;
        }
    }
    return false;
}
