#include "proto/messages/opening.h"

#include "proto/messages/model_jobs.h"

#define MAX_STARTS 6

static const WireField FIELDS[] = {
    STRUCT_FIELD("opening", RecalledOpening, opening, WIRE_OPENING),
    ARRAY_FIELD("standing", RecalledOpening, standing, WIRE_MESSAGE),
};
static const WireType WIRE_RECALLED = WIRE_TYPE(RecalledOpening, FIELDS);

const JobType JOB_OPENING_RECALL = {"opening.recall", MODEL_STREAM, &WIRE_OPENING, &WIRE_RECALLED,
                                    MAX_STARTS};
