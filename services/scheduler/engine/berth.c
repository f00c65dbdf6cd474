#include "services/scheduler/engine/berth.h"

static const WireField FIELDS[] = {
    FIELD("held", Berth, held),         FIELD("waiting", Berth, waiting),
    FIELD("asked_ms", Berth, asked_ms), FIELD("home", Berth, home),
    FIELD("pinned", Berth, pinned),     FIELD("provider", Berth, provider),
    FIELD("busy", Berth, busy),         FIELD("used_ms", Berth, used_ms),
    FIELD("ends_ms", Berth, ends_ms),   FIELD("unsaved", Berth, unsaved),
    FIELD("leaving", Berth, leaving),   FIELD("adrift", Berth, adrift),
    FIELD("shunned", Berth, shunned),   FIELD("visited_ms", Berth, visited_ms),
};
const WireType WIRE_BERTH = WIRE_TYPE(Berth, FIELDS);

Berth berth_of(const SessionState *session, bool busy) {
    const SandboxState *sandbox = &session->sandbox;
    bool waiting = text_equal(sandbox->state, SANDBOX_WAITING);
    return (Berth){
        .held = waiting || text_equal(sandbox->state, SANDBOX_STARTING) ||
                text_equal(sandbox->state, SANDBOX_RUNNING),
        .waiting = waiting,
        .asked_ms = sandbox->asked_ms,
        .home = !waiting || sandbox->incarnation ? sandbox->driver : "",
        .pinned = sandbox->incarnation && !sandbox->sealed,
        .shunned = sandbox->shunned,
        .adrift = sandbox->adrift,
        .provider =
            sandbox->checkpoints.count ? sandbox->checkpoints.items[0].provider : session->provider,
        .busy = busy,
        .used_ms = session->used_ms,
        .visited_ms = sandbox->visited_ms,
        .ends_ms = sandbox->ends_ms,
        /* Not while busy, so that a step does not change the row. */
        .unsaved = !busy && sandbox->unsaved && !sandbox->save_stops,
        .leaving = sandbox->leaving,
    };
}

bool berth_equal(const Berth *a, const Berth *b) {
    SCOPED(Arena) arena = {0};
    return slice_equal(wire_encode_in(&arena, &WIRE_BERTH, a),
                       wire_encode_in(&arena, &WIRE_BERTH, b));
}
