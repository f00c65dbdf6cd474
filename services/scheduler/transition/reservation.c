#include "services/scheduler/transition/reservation.h"

static const WireField FIELDS[] = {
    FIELD("held", Reservation, held),
    FIELD("waiting", Reservation, waiting),
    FIELD("asked_ms", Reservation, asked_ms),
    FIELD("home", Reservation, home),
    FIELD("pinned", Reservation, pinned),
    FIELD("provider", Reservation, provider),
    FIELD("restorable", Reservation, restorable),
    FIELD("busy", Reservation, busy),
    FIELD("used_ms", Reservation, used_ms),
    FIELD("ends_ms", Reservation, ends_ms),
    FIELD("unsaved", Reservation, unsaved),
    FIELD("leaving", Reservation, leaving),
    FIELD("adrift", Reservation, driver_lost),
    FIELD("shunned", Reservation, avoided_driver),
    FIELD("visited_ms", Reservation, direct_use_ms),
};
const WireType WIRE_RESERVATION = WIRE_TYPE(Reservation, FIELDS);

Reservation reservation_of(const SessionState *session, bool busy) {
    const SandboxState *sandbox = &session->sandbox;
    bool waiting = text_equal(sandbox->state, SANDBOX_WAITING);
    return (Reservation){
        .held = waiting || text_equal(sandbox->state, SANDBOX_STARTING) ||
                text_equal(sandbox->state, SANDBOX_RUNNING),
        .waiting = waiting,
        .asked_ms = sandbox->asked_ms,
        .home = !waiting || sandbox->incarnation ? sandbox->driver : "",
        .pinned = sandbox->incarnation && !sandbox->saved_whole,
        .avoided_driver = sandbox->avoided_driver,
        .driver_lost = sandbox->driver_lost,
        .provider =
            sandbox->checkpoints.count ? sandbox->checkpoints.items[0].provider : session->provider,
        .restorable = waiting && sandbox->checkpoints.count,
        .busy = busy,
        .used_ms = session->used_ms,
        .direct_use_ms = sandbox->direct_use_ms,
        .ends_ms = sandbox->ends_ms,
        /* It is not set while the session is busy, so that a step does not change the row. */
        .unsaved = !busy && sandbox->unsaved && !sandbox->save_stops,
        .leaving = sandbox->leaving,
    };
}

bool reservation_equal(const Reservation *a, const Reservation *b) {
    SCOPED(Arena) arena = {0};
    return slice_equal(wire_encode_in(&arena, &WIRE_RESERVATION, a),
                       wire_encode_in(&arena, &WIRE_RESERVATION, b));
}

int64_t reservation_due_ms(const Reservation *reservation) {
    if (reservation->waiting || reservation->leaving) {
        return 0;
    }
    return min_int(reservation->ends_ms ? reservation->ends_ms - ROLLOVER_MARGIN_MS : INT64_MAX,
                   reservation->unsaved ? reservation->used_ms + CHECKPOINT_AFTER_MS : INT64_MAX);
}
