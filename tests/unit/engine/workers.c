#include "tests/unit/engine/workers.h"

Dispatch awaited(const World *world, const JobType *job) {
    CHECK_TEXT(only_job(world).job.kind, job->kind);
    return only_job(world);
}

const void *awaited_request(const World *world, const JobType *job) {
    const void *request = wire_decode(scratch, job->request, awaited(world, job).job.body, problem);
    CHECK(request);
    return request;
}

const SessionState *session_of(const World *world) {
    return wire_decode(scratch, &WIRE_SESSION_STATE, world->record.row.state, problem);
}

void place_on(World *world, const char *driver) {
    world_answer(world, awaited(world, &JOB_SANDBOX_PLACE), &(PlaceResult){driver});
}

void start_sandbox(World *world, int64_t incarnation) {
    if (text_equal(only_job(world).job.kind, JOB_SANDBOX_PLACE.kind)) {
        place_on(world, "driver");
    }
    world_answer(world, awaited(world, &JOB_SANDBOX_START),
                 &(StartResult){session_of(world)->sandbox.driver, incarnation, "local"});
    if (world->last.dispatches.count == 1 &&
        slice_contains(only_job(world).job.body, S("run_script .outboard/start.sh"))) {
        world_answer(world, only_job(world),
                     &(ExecResult){.exit_code = 199, .ending = ENDING_EXITED});
    }
}

void save_as(World *world, const char *reference) {
    world_answer(world, awaited(world, &JOB_SANDBOX_SAVE), &(SaveResult){"local", reference});
}
