#include "common/base/mem.h"

#include <stdio.h>
#include <string.h>

void (*before_abort)(void);

void require_failed(const char *condition, const char *file, int line) {
    fprintf(stderr, "bug: %s:%d: expected %s\n", file, line, condition);
    if (before_abort) {
        before_abort();
    }
    abort();
}

static void *checked(void *memory) {
    if (!memory) {
        fputs("out of memory\n", stderr);
        abort();
    }
    return memory;
}

void *mem_alloc(size_t size) {
    return checked(calloc(1, size ? size : 1));
}

void *mem_resize(void *memory, size_t size) {
    return checked(realloc(memory, size ? size : 1));
}

char *mem_strdup(const char *text) {
    return checked(strdup(text));
}
