#include "proto/messages/snapshot.h"

static const WireField CONTENT_FIELDS[] = {
    FIELD("bytes", PackContent, bytes), FIELD("entries", PackContent, entries),
    FIELD("files", PackContent, files), FIELD("continues", PackContent, continues),
    FIELD("times", PackContent, times),
};
const WireType WIRE_PACK_CONTENT = WIRE_TYPE(PackContent, CONTENT_FIELDS);

static const WireField NOTE_FIELDS[] = {
    FIELD("kind", Note, kind, .required = true),
    FIELD("key", Note, key),
    FIELD("bytes", Note, bytes),
    STRUCT_FIELD("content", Note, content, WIRE_PACK_CONTENT),
    FIELD("code", Note, code),
    FIELD("message", Note, message),
    FIELD("transient", Note, transient),
};
const WireType WIRE_NOTE = WIRE_TYPE(Note, NOTE_FIELDS);

void note_encode(Buf *out, const Note *note) {
    size_t start = out->len;
    NoteLength length = 0;
    buf_add(out, (Slice){(const char *)&length, sizeof length});
    wire_encode(out, &WIRE_NOTE, note);
    REQUIRE(!out->overflowed);
    length = (NoteLength)(out->len - start - sizeof length);
    memcpy(out->data + start, &length, sizeof length);
}
