#include "services/snapshot/pack.h"

static const WireField ENTRY_FIELDS[] = {
    FIELD("kind", Entry, kind, .required = true),
    FIELD("depth", Entry, depth),
    FIELD("name", Entry, name, .required = true),
    FIELD("mode", Entry, mode),
    FIELD("mtime_s", Entry, mtime_s),
    FIELD("mtime_ns", Entry, mtime_ns),
    FIELD("link", Entry, link),
    FIELD("size", Entry, size),
    FIELD("data", Entry, data),
};
static const WireType WIRE_ENTRY = WIRE_TYPE(Entry, ENTRY_FIELDS);

static const WireField PACK_FIELDS[] = {
    ARRAY_FIELD("entries", Pack, entries, WIRE_ENTRY),
    FIELD("offset", Pack, offset),
    FIELD("data", Pack, data),
};
const WireType WIRE_PACK = WIRE_TYPE(Pack, PACK_FIELDS);

bool is_all_zeros(Slice bytes) {
    return bytes.len == 0 ||
           (bytes.data[0] == 0 && memcmp(bytes.data, bytes.data + 1, bytes.len - 1) == 0);
}
