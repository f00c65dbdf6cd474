#include "services/snapshot/pack.h"

#include "common/base/map.h"

/* The longest tick of a file system that keeps no fractions of a second. */
#define COARSEST_TICK_S 2

static const WireField ENTRY_FIELDS[] = {
    FIELD("kind", PackEntry, kind, .required = true),
    FIELD("depth", PackEntry, depth),
    FIELD("name", PackEntry, name, .required = true),
    FIELD("mode", PackEntry, mode),
    FIELD("mtime_s", PackEntry, mtime_s),
    FIELD("mtime_ns", PackEntry, mtime_ns),
    FIELD("link", PackEntry, link),
    FIELD("size", PackEntry, size),
    FIELD("data", PackEntry, data),
};
static const WireType WIRE_ENTRY = WIRE_TYPE(PackEntry, ENTRY_FIELDS);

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

/* The last step of SplitMix64, in which every bit affects every other. */
uint64_t hash_join(uint64_t hash, uint64_t more) {
    uint64_t mixed = hash * 0x9e3779b97f4a7c15 + more + 1;
    mixed = (mixed ^ mixed >> 30) * 0xbf58476d1ce4e5b9;
    mixed = (mixed ^ mixed >> 27) * 0x94d049bb133111eb;
    return mixed ^ mixed >> 31;
}

static uint64_t hash_numbers(uint64_t hash, const int64_t *numbers, size_t count) {
    for (size_t i = 0; i < count; i++) {
        hash = hash_join(hash, (uint64_t)numbers[i]);
    }
    return hash;
}

uint64_t key_of_entry(const PackEntry *entry, size_t place) {
    const int64_t numbers[] = {entry->kind,     entry->depth, entry->mode, entry->mtime_s,
                               entry->mtime_ns, entry->link,  entry->size, (int64_t)place};
    Slice target = entry->kind == ENTRY_SYMLINK ? entry->data : S("");
    return hash_numbers(hash_join(hash_bytes(entry->name), hash_bytes(target)), numbers,
                        COUNT_OF(numbers));
}

/* Without the device, whose number may change when the host restarts. */
uint64_t key_of_content(const struct stat *status, size_t place) {
    const int64_t numbers[] = {(int64_t)status->st_ino, status->st_size,
                               status->st_ctim.tv_sec,  status->st_ctim.tv_nsec,
                               status->st_mtim.tv_sec,  status->st_mtim.tv_nsec};
    return hash_numbers(place, numbers, COUNT_OF(numbers));
}

bool ctime_is_past(struct timespec changed) {
    struct timespec now;
    clock_gettime(CLOCK_REALTIME_COARSE, &now); /* This clock stamps files. */
    if (changed.tv_nsec == 0) {
        changed.tv_sec += COARSEST_TICK_S;
    }
    return changed.tv_sec == now.tv_sec ? changed.tv_nsec < now.tv_nsec
                                        : changed.tv_sec < now.tv_sec;
}
