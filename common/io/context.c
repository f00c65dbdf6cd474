#include "common/io/context.h"

#include <sys/mman.h>

#if defined(__SANITIZE_ADDRESS__)
#include <sanitizer/asan_interface.h>
#define START_SWITCH __sanitizer_start_switch_fiber
#define FINISH_SWITCH __sanitizer_finish_switch_fiber
#define UNPOISON __asan_unpoison_memory_region
#else
#define START_SWITCH(state, stack, bytes) (void)0
#define FINISH_SWITCH(state, stack, bytes) (void)0
#define UNPOISON(stack, bytes) (void)0
#endif

#define STACK_BYTES (256 * KIB)
#define GUARD_BYTES (64 * KIB) /* This is a whole page on every architecture. */
#define SPARES_MAX 64

/* Mapping a stack and faulting it in costs more than all the rest of a short job. */
static struct {
    const void *stacks[SPARES_MAX];
    size_t count;
} spare;

static const void *take_stack(void) {
    if (spare.count) {
        return spare.stacks[--spare.count];
    }
    char *mapping = mmap(NULL, GUARD_BYTES + STACK_BYTES, PROT_READ | PROT_WRITE,
                         MAP_PRIVATE | MAP_ANONYMOUS | MAP_STACK | MAP_NORESERVE, -1, 0);
    REQUIRE(mapping != MAP_FAILED);
    REQUIRE(mprotect(mapping, GUARD_BYTES, PROT_NONE) == 0);
    return mapping + GUARD_BYTES;
}

void context_init(FiberContext *context, void (*entry)(void)) {
    *context = (FiberContext){.stack = take_stack(), .stack_bytes = STACK_BYTES};
    REQUIRE(getcontext(&context->registers) == 0);
    context->registers.uc_stack =
        (stack_t){.ss_sp = (void *)context->stack, .ss_size = STACK_BYTES};
    makecontext(&context->registers, entry, 0);
    /* ASan unpoisons the stack named here at every switch, and would then miss overruns. */
    context->registers.uc_stack = (stack_t){0};
}

void context_free(FiberContext *context) {
    UNPOISON(context->stack, STACK_BYTES);
    if (spare.count < SPARES_MAX) {
        spare.stacks[spare.count++] = context->stack;
    } else {
        munmap((char *)context->stack - GUARD_BYTES, GUARD_BYTES + STACK_BYTES);
    }
}

void context_entered(FiberContext *from) {
    (void)from;
    FINISH_SWITCH(NULL, &from->stack, &from->stack_bytes);
}

void context_switch(FiberContext *from, FiberContext *to) {
    START_SWITCH(&from->sanitizer_state, to->stack, to->stack_bytes);
    REQUIRE(swapcontext(&from->registers, &to->registers) == 0);
    FINISH_SWITCH(from->sanitizer_state, NULL, NULL);
}

void context_exit(FiberContext *to) {
    START_SWITCH(NULL, to->stack, to->stack_bytes);
    setcontext(&to->registers);
    abort();
}
