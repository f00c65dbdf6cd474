/*
 * Cuts the walk into packs. Where a pack ends depends on the names and sizes just there, so after a
 * change the cuts soon fall where they did before, and the packs beyond are the same as before.
 */
#include "common/wire/compress.h"
#include "services/snapshot/tasks.h"
#include "services/snapshot/walk.h"

#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

/* An entry weighs this, and its content. */
#define ENTRY_WEIGHT_BYTES (2 * KIB)
#define CUT_MIN_BYTES (128 * KIB)
#define CUT_MEAN_GAP_BYTES (256 * KIB)
#define CUT_MAX_BYTES MIB
#define PIECE_BYTES (2 * MIB)
#define BLOCK_BYTES (4 * KIB)

typedef struct {
    uint64_t *known_keys; /* They are sorted. */
    size_t known_count;
    Compressor compressor;
    Buf plain;
    Buf compressed;
    /* The pack in the making. */
    ARRAY(Found) found;
    ARRAY(Fd) folders; /* Its closed files are in these. */
    int64_t last_folder_number;
    uint64_t weight;
    Arena arena;
} Packer;

static void forget_found(Packer *packer) {
    EACH (found, packer->found) {
        fd_close(&found->fd);
    }
    EACH (folder, packer->folders) {
        fd_close(folder);
    }
    arena_free(&packer->arena);
    memset(&packer->folders, 0, sizeof packer->folders);
    memset(&packer->found, 0, sizeof packer->found);
    packer->weight = 0;
}

static void packer_free(Packer *packer) {
    forget_found(packer);
    compressor_free(&packer->compressor);
    buf_free(&packer->plain);
    buf_free(&packer->compressed);
}
DEFINE_SCOPED(Packer, packer_free)

static int compare_keys(const void *a, const void *b) {
    uint64_t left = *(const uint64_t *)a;
    uint64_t right = *(const uint64_t *)b;
    return (left > right) - (left < right);
}

static bool is_known(const Packer *packer, uint64_t key) {
    return bsearch(&key, packer->known_keys, packer->known_count, sizeof key, compare_keys);
}

/*
 * A write under way, or one to a mapped page, changes a file after its ctime. The kernel refuses a
 * lease on a file that anybody has open for writing.
 */
static bool is_being_written(int fd) {
    if (fcntl(fd, F_SETLEASE, F_RDLCK) != 0) {
        return errno == EAGAIN;
    }
    fcntl(fd, F_SETLEASE, F_UNLCK);
    return false;
}

/* Whether the file's key will vouch for what is read of it from now on. */
static bool is_at_rest(const Found *found) {
    return ctime_is_past(found->status.st_ctim) && !is_being_written(found->fd);
}

/* It comes out shorter if the file has shrunk. */
static bool read_at(int fd, int64_t offset, size_t count, char *into, Slice *out, Error *err) {
    size_t len = 0;
    for (ssize_t got = 1; got && len < count; len += (size_t)got) {
        got = pread(fd, into + len, count - len, offset + (int64_t)len);
        if (got < 0) {
            return fail_errno(err, "cannot read a file");
        }
    }
    *out = (Slice){into, len};
    return true;
}

static bool send_pack(Packer *packer, Pack *pack, uint64_t key, bool continues, Error *err) {
    Slice times = pack_take_times(pack, &packer->compressor, &packer->arena);
    buf_clear(&packer->plain);
    buf_clear(&packer->compressed);
    wire_encode(&packer->plain, &WIRE_PACK, pack);
    compress_frame(&packer->compressor, &packer->compressed, buf_slice(&packer->plain));
    PackContent content = {(int64_t)packer->plain.len, (int64_t)pack->entries.count, 0, continues,
                           times};
    EACH (entry, pack->entries) {
        content.files += entry->kind != ENTRY_FOLDER;
    }
    return channel_send(&(Note){NOTE_PACK, (int64_t)key, buf_slice(&packer->compressed), content},
                        err);
}

/* The start of the first piece from `offset` on that is not all a hole, or else `size`. */
static int64_t skip_holes(int fd, int64_t offset, int64_t size) {
    int64_t data = lseek(fd, offset, SEEK_DATA);
    if (data < 0) {
        return errno == ENXIO ? size : offset;
    }
    return data - data % PIECE_BYTES;
}

static void trim_zeros(Pack *piece) {
    while (piece->data.len && is_all_zeros(slice_head(piece->data, BLOCK_BYTES))) {
        piece->data = slice_skip(piece->data, BLOCK_BYTES);
        piece->offset += BLOCK_BYTES;
    }
    while (piece->data.len && is_all_zeros(slice_tail(piece->data, BLOCK_BYTES))) {
        piece->data.len -= min_size(piece->data.len, BLOCK_BYTES);
    }
}

static bool send_pieces(Packer *packer, const Found *file, Error *err) {
    uint64_t key = key_of_content(&file->status, PLACE_APART);
    if (is_known(packer, key)) {
        return channel_send(&(Note){NOTE_REUSE, (int64_t)key}, err);
    }
    key = is_at_rest(file) ? key : 0;
    OWNED(char) room = mem_resize(NULL, PIECE_BYTES);
    int64_t size = file->entry.size;
    bool begun = false;
    for (int64_t at = 0; at < size && (at = skip_holes(file->fd, at, size)) < size;) {
        Pack piece = {.offset = at};
        int64_t count = min_int(PIECE_BYTES, size - at);
        if (!read_at(file->fd, at, (size_t)count, room, &piece.data, err)) {
            return false;
        }
        at += count;
        trim_zeros(&piece);
        if (piece.data.len && !send_pack(packer, &piece, begun ? 0 : key, begun, err)) {
            return false;
        }
        begun |= piece.data.len > 0;
    }
    /* Even a file of zeros gets a piece, to carry its key. */
    return begun || send_pack(packer, &(Pack){0}, key, false, err);
}

static bool is_closed_file(const Found *found) {
    return found->entry.kind == ENTRY_FILE && found->fd < 0;
}

/* Files may have been replaced since the walk, so that they no longer fit in one pack. */
static bool read_and_send(Packer *packer, uint64_t key, Error *err) {
    SCOPED(Arena) arena = {0};
    Pack pack = {0};
    size_t content_bytes = 0;
    EACH (found, packer->found) {
        uint64_t as_walked = key_of_content(&found->status, 0);
        if (is_closed_file(found) && !found_open(found, err)) {
            return false;
        }
        key = found->entry.kind && key_of_content(&found->status, 0) == as_walked ? key : 0;
        if (!found->entry.kind) {
            continue;
        }
        PackEntry *entry = ARRAY_PUSH(&arena, &pack.entries);
        *entry = found->entry;
        if (entry->kind == ENTRY_FILE) {
            key = key && is_at_rest(found) ? key : 0;
            size_t size = (size_t)found->status.st_size;
            content_bytes += size;
            if (!read_at(found->fd, 0, size, arena_alloc(&arena, size), &entry->data, err)) {
                return false;
            }
        }
        bool large = entry->kind == ENTRY_LARGE_FILE;
        if (large || content_bytes >= CUT_MAX_BYTES) {
            if (!send_pack(packer, &pack, key, false, err) ||
                (large && !send_pieces(packer, found, err))) {
                return false;
            }
            arena_free(&arena);
            pack = (Pack){0};
            content_bytes = 0;
        }
    }
    return pack.entries.count == 0 || send_pack(packer, &pack, key, false, err);
}

static bool send_found(Packer *packer, Error *err) {
    uint64_t key = 0;
    const Found *found = NULL;
    for (size_t i = 0; i < packer->found.count; i++) {
        found = &packer->found.items[i];
        key += key_of_entry(&found->entry, i);
        key += found->entry.kind == ENTRY_FILE ? key_of_content(&found->status, i) : 0;
    }
    if (!found || !is_known(packer, key)) {
        return read_and_send(packer, key, err);
    }
    return channel_send(&(Note){NOTE_REUSE, (int64_t)key}, err) &&
           (found->entry.kind != ENTRY_LARGE_FILE || send_pieces(packer, found, err));
}

/* The walk may have left a file's folder by the time that the file is read. */
static bool hold_folder(Packer *packer, Found *file, Error *err) {
    if (packer->folders.count == 0 || packer->last_folder_number != file->folder_number) {
        *ARRAY_PUSH(&packer->arena, &packer->folders) = dup(file->folder);
        packer->last_folder_number = file->folder_number;
    }
    file->folder = packer->folders.items[packer->folders.count - 1];
    return file->folder >= 0 || fail_errno(err, "cannot keep a folder open");
}

static bool add_found(void *arg, Found *found, Error *err) {
    Packer *packer = arg;
    Found *kept = ARRAY_PUSH(&packer->arena, &packer->found);
    *kept = *found;
    kept->fd = fd_steal(&found->fd);
    PackEntry *entry = &kept->entry;
    entry->name = arena_copy(&packer->arena, entry->name);
    entry->data = arena_copy(&packer->arena, entry->data);
    if (is_closed_file(kept) && !hold_folder(packer, kept, err)) {
        return false;
    }

    uint64_t weight = ENTRY_WEIGHT_BYTES +
                      (entry->kind == ENTRY_FILE ? (size_t)kept->status.st_size : entry->data.len);
    packer->weight += weight;
    bool large = entry->kind == ENTRY_LARGE_FILE;
    bool chosen = packer->weight >= CUT_MIN_BYTES && kept->name_hash % CUT_MEAN_GAP_BYTES < weight;
    if (!large && !chosen && packer->weight < CUT_MAX_BYTES) {
        return true;
    }
    bool sent = send_found(packer, err);
    forget_found(packer);
    return sent;
}

bool task_save(int files, Error *err) {
    SCOPED(Arena) arena = {0};
    const Note *opening = channel_receive(&arena, err);
    if (!opening) {
        return false;
    }
    SCOPED(Packer) packer = {.known_count = opening->bytes.len / sizeof(uint64_t)};
    packer.known_keys = arena_alloc(&arena, opening->bytes.len);
    memcpy(packer.known_keys, opening->bytes.data, opening->bytes.len);
    qsort(packer.known_keys, packer.known_count, sizeof(uint64_t), compare_keys);
    return walk_tree(files, opening->content.entries, add_found, &packer, err) &&
           send_found(&packer, err);
}
