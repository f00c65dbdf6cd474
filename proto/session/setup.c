#include "proto/session/setup.h"

static const WireField FIELDS[] = {
    FIELD("source", SetupPlan, source),
    FIELD("steps", SetupPlan, steps),
    FIELD("start_steps", SetupPlan, start_steps),
    FIELD("unused", SetupPlan, unused),
    FIELD("image", SetupPlan, image),
};
const WireType WIRE_SETUP_PLAN = WIRE_TYPE(SetupPlan, FIELDS);

bool setup_is_script(const SetupPlan *plan) {
    return text_empty(plan->source) || text_equal(plan->source, SETUP_SCRIPT);
}
