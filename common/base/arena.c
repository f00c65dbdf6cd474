#include "common/base/arena.h"

#include <string.h>

struct ArenaBlock {
    ArenaBlock *previous;
    max_align_t bytes[];
};

void arena_free(Arena *arena) {
    while (arena->last) {
        ArenaBlock *block = arena->last;
        arena->last = block->previous;
        free(block);
    }
}

void arena_absorb(Arena *arena, Arena *other) {
    while (other->last) {
        ArenaBlock *block = other->last;
        other->last = block->previous;
        block->previous = arena->last;
        arena->last = block;
    }
}

void *arena_alloc(Arena *arena, size_t size) {
    ArenaBlock *block = mem_alloc(sizeof(ArenaBlock) + size);
    block->previous = arena->last;
    arena->last = block;
    return block->bytes;
}

Slice arena_copy(Arena *arena, Slice bytes) {
    char *copy = arena_alloc(arena, bytes.len + 1);
    if (bytes.len) {
        memcpy(copy, bytes.data, bytes.len);
    }
    return (Slice){copy, bytes.len};
}

const char *arena_text(Arena *arena, Slice bytes) {
    return arena_copy(arena, bytes).data;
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
