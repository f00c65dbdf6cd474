/*
 * Allocation and ownership.
 *
 * Allocation never fails: the process aborts instead, and every input is capped so that it does
 * not come to that. A local declared with OWNED or SCOPED is released when its scope ends;
 * STEAL hands an OWNED pointer to someone else.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <stdlib.h>

#define KIB 1024L
#define MIB (1024 * KIB)
#define GIB (1024 * MIB)

#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))
#define PRINTF_LIKE(string, first) __attribute__((format(printf, string, first)))

/* This is for bugs, never for bad input. It stays on in release builds. */
#define REQUIRE(condition) ((condition) ? (void)0 : require_failed(#condition, __FILE__, __LINE__))
_Noreturn void require_failed(const char *condition, const char *file, int line);
/* If this is set, require_failed calls it. See `trap` in error.h. */
extern void (*before_abort)(void);

/* Returns zeroed memory. */
void *mem_alloc(size_t size) __attribute__((returns_nonnull));
void *mem_resize(void *memory, size_t size) __attribute__((returns_nonnull));
char *mem_strdup(const char *text) __attribute__((returns_nonnull));
#define NEW(Type) ((Type *)mem_alloc(sizeof(Type)))

/* `OWNED(T) p = ...` is a `T *` that is destroyed at the end of its scope unless it is NULL. */
#define OWNED(Type) __attribute__((cleanup(Type##_drop), unused)) Type *
#define DEFINE_OWNED(Type, destroy)                                         \
    static inline __attribute__((unused)) void Type##_drop(Type **holder) { \
        if (*holder) {                                                      \
            destroy(*holder);                                               \
        }                                                                   \
    }

/* `SCOPED(T) v = {0}` is a `T` whose contents are released at the end of its scope. */
#define SCOPED(Type) __attribute__((cleanup(Type##_leave), unused)) Type
#define DEFINE_SCOPED(Type, release)                                       \
    static inline __attribute__((unused)) void Type##_leave(Type *value) { \
        release(value);                                                    \
    }

#define STEAL(pointer)                           \
    __extension__({                              \
        __typeof__(pointer) stolen_ = (pointer); \
        (pointer) = NULL;                        \
        stolen_;                                 \
    })

DEFINE_OWNED(char, free)

static inline size_t min_size(size_t a, size_t b) {
    return a < b ? a : b;
}

static inline size_t max_size(size_t a, size_t b) {
    return a > b ? a : b;
}

static inline int64_t min_int(int64_t a, int64_t b) {
    return a < b ? a : b;
}

static inline int64_t max_int(int64_t a, int64_t b) {
    return a > b ? a : b;
}
