#include "proto/messages/bench.h"

#define NO_OP_MAX_STARTS 6

static const WireField INPUT_FIELDS[] = {FIELD("worker", BenchInput, worker)};
const WireType WIRE_BENCH_INPUT = WIRE_TYPE(BenchInput, INPUT_FIELDS);

const JobType JOB_NO_OP = {"bench.no_op", BENCH_STREAM, &WIRE_NOTHING, &WIRE_NOTHING,
                           NO_OP_MAX_STARTS};
