#include "proto/messages/placement_jobs.h"

/* It may wait through many a restart of its scheduler, and can hardly be the cause of one. */
#define MAX_STARTS 100

static const WireField REQUEST_FIELDS[] = {
    FIELD("asked_ms", PlaceRequest, asked_ms),
};
static const WireType REQUEST = WIRE_TYPE(PlaceRequest, REQUEST_FIELDS);

static const WireField RESULT_FIELDS[] = {
    FIELD("driver", PlaceResult, driver, .required = true),
    FIELD("provider", PlaceResult, provider),
    FIELD("templates_exist", PlaceResult, templates_exist),
};
static const WireType RESULT = WIRE_TYPE(PlaceResult, RESULT_FIELDS);

const JobType JOB_SANDBOX_PLACE = {"sandbox.place", PLACEMENT_STREAM, &REQUEST, &RESULT,
                                   MAX_STARTS};

static const WireField FIND_FIELDS[] = {
    FIELD("provider", FindRequest, provider),
    FIELD("image", FindRequest, image),
    FIELD("repo", FindRequest, repo),
    FIELD("setup", FindRequest, setup),
};
static const WireType FIND = WIRE_TYPE(FindRequest, FIND_FIELDS);

const JobType JOB_TEMPLATE_FIND = {"template.find", PLACEMENT_STREAM, &FIND, &WIRE_TEMPLATE,
                                   MAX_STARTS};
