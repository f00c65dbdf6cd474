#include "common/base/arena.h"

#include <ctype.h>
#include <string.h>

#if defined(__SANITIZE_ADDRESS__)
#include <sanitizer/asan_interface.h>
#define POISON __asan_poison_memory_region
#define UNPOISON __asan_unpoison_memory_region
#define GAP_BYTES 16
#else
#define POISON(memory, size) (void)0
#define UNPOISON(memory, size) (void)0
#define GAP_BYTES 0
#endif

/* Blocks double between these sizes, so that an arena that holds little takes little. */
#define FIRST_BLOCK_BYTES 128
#define LARGEST_BLOCK_BYTES (8 * KIB)
/* Anything larger gets a block of its own. */
#define SHARED_MAX_BYTES KIB

struct ArenaBlock {
    ArenaBlock *previous;
    uint32_t size; /* This and `used` are 0 unless pieces share the block. */
    uint32_t used;
    max_align_t bytes[];
};

void arena_free(Arena *arena) {
    while (arena->last) {
        ArenaBlock *block = arena->last;
        arena->last = block->previous;
        free(block);
    }
}

/* Behind the last block, which goes on being filled. */
static void adopt(Arena *arena, ArenaBlock *block) {
    ArenaBlock **link = arena->last ? &arena->last->previous : &arena->last;
    block->previous = *link;
    *link = block;
}

void arena_absorb(Arena *arena, Arena *other) {
    while (other->last) {
        ArenaBlock *block = other->last;
        other->last = block->previous;
        adopt(arena, block);
    }
}

static ArenaBlock *block_with_room(Arena *arena, size_t room) {
    ArenaBlock *last = arena->last;
    if (last && last->size - last->used >= room) {
        return last;
    }
    size_t doubled = min_size(last ? 2 * (size_t)last->size : 0, LARGEST_BLOCK_BYTES);
    size_t size = max_size(max_size(doubled, FIRST_BLOCK_BYTES), room);
    ArenaBlock *block = mem_resize(NULL, sizeof(ArenaBlock) + size);
    *block = (ArenaBlock){last, (uint32_t)size};
    POISON(block->bytes, size);
    arena->last = block;
    return block;
}

static void *take_block(Arena *arena, ArenaBlock *own) {
    *own = (ArenaBlock){0};
    adopt(arena, own);
    return own->bytes;
}

void *arena_alloc(Arena *arena, size_t size) {
    if (size > SHARED_MAX_BYTES) {
        return take_block(arena, mem_alloc(sizeof(ArenaBlock) + size));
    }
    size_t unit = _Alignof(max_align_t);
    size_t room = (max_size(size, 1) + unit - 1) / unit * unit + GAP_BYTES;
    ArenaBlock *block = block_with_room(arena, room);
    char *piece = (char *)block->bytes + block->used;
    block->used += (uint32_t)room;
    UNPOISON(piece, size);
    return memset(piece, 0, size);
}

Slice arena_copy(Arena *arena, Slice bytes) {
    /* A large copy is not worth zeroing first. */
    char *copy = bytes.len < SHARED_MAX_BYTES
                     ? arena_alloc(arena, bytes.len + 1)
                     : take_block(arena, mem_resize(NULL, sizeof(ArenaBlock) + bytes.len + 1));
    copy[bytes.len] = '\0';
    if (bytes.len) {
        memcpy(copy, bytes.data, bytes.len);
    }
    return (Slice){copy, bytes.len};
}

const char *arena_text(Arena *arena, Slice bytes) {
    return arena_copy(arena, bytes).data;
}

const char *arena_lower(Arena *arena, Slice bytes) {
    char *text = (char *)arena_text(arena, bytes);
    for (size_t i = 0; i < bytes.len; i++) {
        text[i] = (char)tolower((unsigned char)text[i]);
    }
    return text;
}

const char *arena_printf(Arena *arena, const char *format, ...) {
    SCOPED(Buf) text = {0};
    va_list args;
    va_start(args, format);
    buf_vprintf(&text, format, args);
    va_end(args);
    return arena_text(arena, buf_slice(&text));
}

void *arena_grow(Arena *arena, void *items, size_t count, size_t *capacity, size_t item_size) {
    if (count < *capacity) {
        return items;
    }
    *capacity = count * 2 + 2;
    void *grown = arena_alloc(arena, *capacity * item_size);
    if (count) {
        memcpy(grown, items, count * item_size);
    }
    return grown;
}

void array_close_gap(void *item, void *end, size_t item_size) {
    char *next = (char *)item + item_size;
    memmove(item, next, (size_t)((char *)end - next));
    memset((char *)end - item_size, 0, item_size);
}

void strings_add(Arena *arena, Strings *strings, const char *text) {
    *ARRAY_PUSH(arena, strings) = text;
}

void strings_extend(Arena *arena, Strings *strings, Strings more) {
    EACH (text, more) {
        strings_add(arena, strings, *text);
    }
}

Strings strings_copy(Arena *arena, Strings strings) {
    Strings copy = {0};
    EACH (text, strings) {
        strings_add(arena, &copy, arena_text(arena, slice_of(*text)));
    }
    return copy;
}

Strings strings_split(Arena *arena, Slice text, char separator) {
    Strings parts = {0};
    EACH_PART (part, text, separator) {
        strings_add(arena, &parts, arena_text(arena, part));
    }
    return parts;
}

bool strings_have(Strings strings, const char *text) {
    bool found = false;
    EACH (item, strings) {
        found |= text_equal(*item, text);
    }
    return found;
}

static int by_text(const void *a, const void *b) {
    return strcmp(*(const char *const *)a, *(const char *const *)b);
}

void strings_sort(Strings strings) {
    if (strings.count) {
        qsort(strings.items, strings.count, sizeof *strings.items, by_text);
    }
}
