/* The engine's fault points. Their subjects are KIND for a job sent, KIND.result for one ended. */
#pragma once

#include "common/io/fault.h"
#include "services/scheduler/transition/transition.h"

static inline void pass_fault_points(const char *point, const Transition *t) {
#ifdef OUTBOARD_FAULT_POINTS
    EACH (ended, t->steps) {
        FAULT_POINT(point, arena_printf(t->arena, "%s.result", ended->step.kind));
    }
    EACH (dispatch, t->dispatches) {
        FAULT_POINT(point, dispatch->job.kind);
    }
#endif
}
