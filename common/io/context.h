/* Stacks and switching between them: the only code that knows makecontext and the sanitizers. */
#pragma once

#include "common/base/mem.h"

#include <ucontext.h>

typedef struct {
    ucontext_t registers;
    const void *stack; /* This is the stack's lowest address. */
    size_t stack_bytes;
    void *sanitizer_state;
} FiberContext;

/* Gives `context` a guarded stack, on which `entry` will start. `entry` must never return. */
void context_init(FiberContext *context, void (*entry)(void));
void context_free(FiberContext *context);

/* `entry` calls this first, with the context that switched to it. */
void context_entered(FiberContext *from);
void context_switch(FiberContext *from, FiberContext *to);
/* The last switch away from the current stack. */
_Noreturn void context_exit(FiberContext *to);
