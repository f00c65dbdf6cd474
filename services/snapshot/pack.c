#include "services/snapshot/pack.h"

static const WireField ENTRY_FIELDS[] = {
    FIELD(Entry, kind, .required = true),
    FIELD(Entry, depth),
    FIELD(Entry, name, .required = true),
    FIELD(Entry, mode),
    FIELD(Entry, mtime_s),
    FIELD(Entry, mtime_ns),
    FIELD(Entry, link),
    FIELD(Entry, size),
    FIELD(Entry, data),
};
static const WireType WIRE_ENTRY = WIRE_TYPE(Entry, ENTRY_FIELDS);

static const WireField PACK_FIELDS[] = {
    ARRAY_FIELD(Pack, entries, WIRE_ENTRY),
    FIELD(Pack, offset),
    FIELD(Pack, data),
};
const WireType WIRE_PACK = WIRE_TYPE(Pack, PACK_FIELDS);

bool is_all_zeros(Slice bytes) {
    return bytes.len == 0 ||
           (bytes.data[0] == 0 && memcmp(bytes.data, bytes.data + 1, bytes.len - 1) == 0);
}
