#include "services/snapshot/pack.h"

#include "common/base/map.h"

/* The longest tick of a file system that keeps no fractions of a second. */
#define COARSEST_TICK_S 2
#define TIMES_MAX_BYTES MIB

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

typedef struct {
    int64_t s;
    int64_t ns;
} EntryTime;
static const WireField TIME_FIELDS[] = {FIELD("s", EntryTime, s), FIELD("ns", EntryTime, ns)};
static const WireType WIRE_TIME = WIRE_TYPE(EntryTime, TIME_FIELDS);

typedef struct {
    ARRAY(EntryTime) times;
} PackTimes;
static const WireField TIMES_FIELDS[] = {ARRAY_FIELD("times", PackTimes, times, WIRE_TIME)};
const WireType WIRE_PACK_TIMES = WIRE_TYPE(PackTimes, TIMES_FIELDS);

Slice pack_take_times(Pack *pack, Compressor *compressor, Arena *arena) {
    PackTimes taken = {0};
    EACH (entry, pack->entries) {
        *ARRAY_PUSH(arena, &taken.times) = (EntryTime){entry->mtime_s, entry->mtime_ns};
        entry->mtime_s = entry->mtime_ns = 0;
    }
    SCOPED(Buf) frame = {0};
    if (taken.times.count) {
        compress_frame(compressor, &frame, wire_encode_in(arena, &WIRE_PACK_TIMES, &taken));
    }
    return arena_copy(arena, buf_slice(&frame));
}

bool pack_put_times(Pack *pack, Slice times, Arena *arena, Error *err) {
    if (times.len == 0) {
        return true;
    }
    SCOPED(Buf) plain = {0};
    const PackTimes *taken = expand_frame(&plain, times, TIMES_MAX_BYTES, err)
                                 ? wire_decode(arena, &WIRE_PACK_TIMES, buf_slice(&plain), err)
                                 : NULL;
    if (!taken || taken->times.count != pack->entries.count) {
        return fail(err, ERR_INVALID, "its times do not fit it");
    }
    for (size_t i = 0; i < pack->entries.count; i++) {
        pack->entries.items[i].mtime_s = taken->times.items[i].s;
        pack->entries.items[i].mtime_ns = taken->times.items[i].ns;
    }
    return true;
}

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
