#include "proto/census.h"

#include "proto/sandbox_jobs.h"

static const WireField EVICTION_FIELDS[] = {
    FIELD(Eviction, id, .required = true, .valid = sandbox_id_valid),
    FIELD(Eviction, incarnation),
    FIELD(Eviction, snapshot),
};
const WireType WIRE_EVICTION = WIRE_TYPE(Eviction, EVICTION_FIELDS);

static const WireField HOLDING_FIELDS[] = {
    FIELD(Holding, id, .required = true),
    FIELD(Holding, incarnation),
    FIELD(Holding, running),
    FIELD(Holding, stale),
};
static const WireType WIRE_HOLDING = WIRE_TYPE(Holding, HOLDING_FIELDS);

static const WireField CENSUS_FIELDS[] = {
    FIELD(Census, driver, .required = true),
    ARRAY_FIELD(Census, holdings, WIRE_HOLDING),
};
const WireType WIRE_CENSUS = WIRE_TYPE(Census, CENSUS_FIELDS);

static const WireField DISCARD_FIELDS[] = {
    FIELD(Discard, provider, .required = true),
    FIELD(Discard, reference, .required = true),
};
const WireType WIRE_DISCARD = WIRE_TYPE(Discard, DISCARD_FIELDS);
