#include "proto/sandbox_state.h"

#include "common/base/clock.h"

static const WireField CHECKPOINT_FIELDS[] = {
    FIELD(Checkpoint, id, .required = true),
    FIELD(Checkpoint, provider, .required = true),
    FIELD(Checkpoint, reference, .required = true),
    FIELD(Checkpoint, taken_ms),
    FIELD(Checkpoint, committed_tree),
};
static const WireType WIRE_CHECKPOINT = WIRE_TYPE(Checkpoint, CHECKPOINT_FIELDS);

static const WireField FIELDS[] = {
    FIELD(SandboxState, id),
    FIELD(SandboxState, driver),
    FIELD(SandboxState, state),
    FIELD(SandboxState, incarnation),
    FIELD(SandboxState, generation),
    FIELD(SandboxState, provider),
    FIELD(SandboxState, mode),
    STRUCT_FIELD(SandboxState, template, WIRE_TEMPLATE),
    FIELD(SandboxState, start_owed),
    FIELD(SandboxState, asked_ms),
    FIELD(SandboxState, started_ms),
    FIELD(SandboxState, ends_ms),
    FIELD(SandboxState, visited_ms),
    FIELD(SandboxState, spent_ms),
    ARRAY_FIELD(SandboxState, checkpoints, WIRE_CHECKPOINT),
    FIELD(SandboxState, sealed),
    FIELD(SandboxState, unsaved),
    FIELD(SandboxState, save_failed),
    FIELD(SandboxState, diff_current),
    FIELD(SandboxState, leaving),
    FIELD(SandboxState, adrift),
    FIELD(SandboxState, loss),
    FIELD(SandboxState, shunned),
    FIELD(SandboxState, save_stops),
};
const WireType WIRE_SANDBOX_STATE = WIRE_TYPE(SandboxState, FIELDS);

int64_t sandbox_seconds(const SandboxState *sandbox, int64_t now_ms) {
    int64_t current_ms = sandbox->started_ms ? max_int(now_ms - sandbox->started_ms, 0) : 0;
    return (sandbox->spent_ms + current_ms + SECOND_MS - 1) / SECOND_MS;
}
