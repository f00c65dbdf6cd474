#include "proto/census.h"

#include "proto/sandbox_jobs.h"

static const WireField EVICTION_FIELDS[] = {
    FIELD("id", Eviction, id, .required = true, .valid = sandbox_id_valid),
    FIELD("incarnation", Eviction, incarnation),
    FIELD("snapshot", Eviction, snapshot),
};
const WireType WIRE_EVICTION = WIRE_TYPE(Eviction, EVICTION_FIELDS);

static const WireField HOLDING_FIELDS[] = {
    FIELD("id", Holding, id, .required = true),
    FIELD("incarnation", Holding, incarnation),
    FIELD("running", Holding, running),
    FIELD("stale", Holding, stale),
};
static const WireType WIRE_HOLDING = WIRE_TYPE(Holding, HOLDING_FIELDS);

static const WireField CENSUS_FIELDS[] = {
    FIELD("driver", Census, driver, .required = true),
    ARRAY_FIELD("holdings", Census, holdings, WIRE_HOLDING),
};
const WireType WIRE_CENSUS = WIRE_TYPE(Census, CENSUS_FIELDS);

static const WireField DISCARD_FIELDS[] = {
    FIELD("provider", Discard, provider, .required = true),
    FIELD("reference", Discard, reference, .required = true),
};
const WireType WIRE_DISCARD = WIRE_TYPE(Discard, DISCARD_FIELDS);
