#include "services/driver/jobs.h"

#include "services/driver/background.h"
#include "services/driver/capture.h"
#include "services/driver/configure.h"
#include "services/driver/output.h"
#include "services/driver/repository.h"
#include "services/driver/survey/survey.h"
#include "services/driver/tools/tool.h"
#include "services/driver/undo.h"
#include "services/driver/unpack.h"

#define EXEC_OUTPUT_MAX_BYTES GUEST_KEEP_MAX_BYTES

static bool start_sandbox(Job *job, const void *job_request, void *job_result, Error *err) {
    Driver *driver = job->service;
    const StartRequest *request = job_request;
    StartResult *result = job_result;
    result->driver = driver->name;
    result->default_network = driver->fleet.broker->default_policy.mode;
    bool started = fleet_start(&driver->fleet, request, result, err);
    if (!started || result->incarnation != request->incarnation) {
        worker_announce(driver->worker); /* its breaker may have opened, or its count risen */
    }
    return started && configure_by_id(job, request->id, &request->network, err);
}

static bool reconfigure(Job *job, const void *job_request, void *result, Error *err) {
    const ConfigureRequest *request = job_request;
    return configure_by_id(job, request->sandbox.id, &request->network, err);
}

static bool stop_sandbox(Job *job, const void *job_request, void *job_result, Error *err) {
    Fleet *fleet = &((Driver *)job->service)->fleet;
    const StopRequest *request = job_request;
    StopResult *result = job_result;
    SandboxTarget target = {request->id, request->incarnation};
    OWNED(Sandbox) sandbox = fleet_use(fleet, &target);
    if (sandbox && (sandbox->visitors || sandbox->direct_use_ms)) {
        result->quiet_ms = sandbox->visitors ? 0 : clock_monotonic_ms() - sandbox->direct_use_ms;
        result->spared = result->quiet_ms < request->quiet_ms;
    }
    if (!result->spared) {
        fleet_stop(fleet, &target);
    }
    return true;
}

static bool save_sandbox(Job *job, const void *request, void *result, Error *err) {
    return fleet_save(&((Driver *)job->service)->fleet, request, &job->arena, result, err);
}

static bool execute(Visit *visit, const void *job_request, void *job_result, Error *err) {
    const ExecRequest *request = job_request;
    ExecResult *result = job_result;
    const char *line = request->command;
    if (!visit->resumed &&
        !keyring_open_typed(visit->keyring, request->typed, visit->arena, &line, err)) {
        return false;
    }
    SCOPED(Broadcast) broadcast = {visit};
    Command command = shell_command(&broadcast, line, request->timeout_s);
    command.spec.keep_bytes = EXEC_OUTPUT_MAX_BYTES;
    command.input = request->input;
    CommandExit exit;
    Strings trees = {0};
    if (!undo_prepare(visit, request, &trees, err) || !shell_run(&broadcast, command, &exit, err) ||
        !undo_changes(visit, request, trees, &result->undone, err)) {
        return false;
    }
    result->out = kept_text(visit->arena, &exit.out, EXEC_OUTPUT_MAX_BYTES, &result->truncated);
    result->err = kept_text(visit->arena, &exit.err, EXEC_OUTPUT_MAX_BYTES, &result->truncated);
    result->exit_code = exit.code;
    result->ending = exit.ending;
    result->limit = exit.limit;
    result->reached = gate_reached(visit->sandbox->gate, visit->arena);
    result->refused = gate_take_refused(visit->sandbox->gate, visit->arena);
    return true;
}

static bool exec_command(Job *job, const void *request, void *result, Error *err) {
    return visit_writing(job, &((const ExecRequest *)request)->sandbox, &JOB_SANDBOX_EXEC, execute,
                         request, result, err);
}

const JobHandler DRIVER_HANDLERS[] = {
    {&JOB_SANDBOX_TOOL, tool_run},
    {&JOB_SANDBOX_SCAN, survey_run},
    {&JOB_SANDBOX_EXEC, exec_command},
    {&JOB_SANDBOX_SPAWN, background_spawn},
    {&JOB_SANDBOX_START, start_sandbox},
    {&JOB_SANDBOX_CONFIGURE, reconfigure},
    {&JOB_SANDBOX_STOP, stop_sandbox},
    {&JOB_SANDBOX_SAVE, save_sandbox},
    {&JOB_SANDBOX_UNPACK, unpack_layer},
    {&JOB_SANDBOX_BRANCH, repository_branch},
    {&JOB_SANDBOX_CHECKOUT, repository_checkout},
    {&JOB_SANDBOX_SYNC, repository_sync},
    {&JOB_SANDBOX_CAPTURE, capture_changes},
    {&JOB_SANDBOX_COMMIT, repository_commit},
};
const size_t DRIVER_HANDLER_COUNT = COUNT_OF(DRIVER_HANDLERS);
