#include "services/cli/stack/targets.h"

#include "common/base/log.h"
#include "common/io/file.h"
#include "services/shared/service.h"

#define TARGETS_FILE "run/metrics.json"

typedef struct {
    Stack *stack;
    json_t *addresses; /* It is borrowed from the stack's list. */
} Target;

/* A worker reports its address. The gateway has only the one. */
static Slice address_of(const Stack *stack, const Child *child) {
    Slice report = buf_slice(&child->report);
    size_t at = slice_find(report, S(READY_METRICS));
    return at == NOT_FOUND ? slice_skip(slice_of(stack->url), S("http://").len)
                           : slice_skip(report, at + S(READY_METRICS).len);
}

/* Writers take turns, so that an older list cannot replace a newer one. */
static bool write_targets(Stack *stack, Error *err) {
    OWNED(Lock) held = lock_take(&stack->writing_targets, NO_DEADLINE, err);
    SCOPED(Arena) arena = {0};
    return held &&
           file_replace(path_join(&arena, stack->folder, TARGETS_FILE),
                        json_dump_in(&arena, stack->targets), 0644, FILE_SURVIVES_CRASH, err);
}

static void update(Child *child, void *arg) {
    Target *target = arg;
    json_array_clear(target->addresses);
    json_array_append_new(target->addresses, json_text(address_of(target->stack, child)));
    Error err;
    if (!write_targets(target->stack, &err) && !fiber_cancelled()) {
        log_warn("cannot list %s for Prometheus: %s", child->name, err.message);
    }
}

void targets_follow(Stack *stack, Child *child, const char *service) {
    Target *target = arena_alloc(&stack->arena, sizeof(Target));
    *target = (Target){stack, json_array()};
    stack->targets = stack->targets ? stack->targets : json_array();
    /* Naming the instance keeps its series whole when its port changes. */
    json_array_append_new(stack->targets,
                          json_pack("{so s{ss ss}}", "targets", target->addresses, "labels", "job",
                                    arena_printf(&stack->arena, "outboard-%s", service), "instance",
                                    child->name));
    child->on_restart = update;
    child->restart_arg = target;
    update(child, target);
}

void targets_close(Stack *stack) {
    if (stack->folder) {
        path_remove(path_join(&stack->arena, stack->folder, TARGETS_FILE), IGNORE_ERROR);
    }
    json_decref(STEAL(stack->targets));
}
