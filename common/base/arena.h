/*
 * Memory with one lifetime: that of a request, a job or a commit. A zeroed Arena is ready.
 * Small pieces share blocks. Under AddressSanitizer, the gaps between them are poisoned.
 */
#pragma once

#include "common/base/buf.h"

typedef struct ArenaBlock ArenaBlock;
typedef struct {
    ArenaBlock *last;
} Arena;

/* Frees everything, leaving the arena usable. */
void arena_free(Arena *arena);
DEFINE_SCOPED(Arena, arena_free)

/* Moves all that `other` holds into `arena`. */
void arena_absorb(Arena *arena, Arena *other);

/* Returns zeroed memory. */
void *arena_alloc(Arena *arena, size_t size) __attribute__((returns_nonnull));
/* These copies end in a NUL. */
Slice arena_copy(Arena *arena, Slice bytes);
const char *arena_text(Arena *arena, Slice bytes);
const char *arena_lower(Arena *arena, Slice bytes); /* Its ASCII letters are in lower case. */
const char *arena_printf(Arena *arena, const char *format, ...) PRINTF_LIKE(2, 3);

/* An array that grows in an arena. Growing moves the items; a zeroed one is empty. */
#define ARRAY(Type)      \
    struct {             \
        Type *items;     \
        size_t count;    \
        size_t capacity; \
    }
typedef ARRAY(void) AnyArray;
typedef ARRAY(const char *) Strings;
typedef ARRAY(Slice) Slices;

/* Appends a zeroed item and returns its address. */
#define ARRAY_PUSH(arena, array)                                                                 \
    __extension__({                                                                              \
        (array)->items = arena_grow((arena), (array)->items, (array)->count, &(array)->capacity, \
                                    sizeof(__typeof__(*(array)->items)));                        \
        &(array)->items[(array)->count++];                                                       \
    })
/* Removes the item at an address, keeping the order of the rest. */
#define ARRAY_REMOVE(array, item) \
    array_close_gap((item), (array)->items + (array)->count--, sizeof(__typeof__(*(item))))
/* Visits the address of each item. The outer loop runs once, so that `array` is evaluated once. */
#define EACH(item, array)                                                      \
    for (__typeof__(array) *item##_of = &(array); item##_of; item##_of = NULL) \
        for (__typeof__(*item##_of->items) *item = item##_of->items;           \
             (item) && (item) < item##_of->items + item##_of->count; (item)++)

/* Fixed arrays that live until the enclosing block ends. */
#define STRINGS(...) \
    ((Strings){(const char *[]){__VA_ARGS__}, COUNT_OF(((const char *[]){__VA_ARGS__})), 0})
#define SLICES(...) ((Slices){(Slice[]){__VA_ARGS__}, COUNT_OF(((Slice[]){__VA_ARGS__})), 0})

void strings_add(Arena *arena, Strings *strings, const char *text);
void strings_extend(Arena *arena, Strings *strings, Strings more);
/* Copies the texts too. */
Strings strings_copy(Arena *arena, Strings strings);
/* Copies each part that slice_split would return. */
Strings strings_split(Arena *arena, Slice text, char separator);
bool strings_have(Strings strings, const char *text);
/* Sorts in place, by bytes. */
void strings_sort(Strings strings);

void *arena_grow(Arena *arena, void *items, size_t count, size_t *capacity, size_t item_size)
    __attribute__((returns_nonnull));
void array_close_gap(void *item, void *end, size_t item_size);
