#include "services/driver/background.h"

#include "common/crypto/hash.h"
#include "services/driver/output.h"

extern const Assets DRIVER_ASSETS;

bool background_start_in(Visit *visit, const char *line, const char *refusal_code, SpawnResult *out,
                         Error *err) {
    Arena *arena = visit->arena;
    const char *id = id_make(arena, "proc", sha256(slice_of(visit->step_id)));
    Command command = {.spec = {.timeout_ms = MINUTE_MS, .keep_bytes = KIB},
                       .input = slice_of(line)};
    /* Not as script_command would, since the process must get the PATH that commands have. */
    command.spec.argv = shell_environment(visit);
    strings_extend(arena, &command.spec.argv,
                   STRINGS("/bin/bash", "-c", asset_get(&DRIVER_ASSETS, "process.sh").data,
                           "process.sh", "start", id));
    CommandExit exit;
    if (!visit_change(visit, command, &exit, err) || !exit_check(&exit, refusal_code, err)) {
        return false;
    }
    *out = (SpawnResult){id, arena_printf(arena, PROCESSES_PATH "/%s/log", id)};
    slice_to_int(slice_trim(exit.out.head), &out->pid);
    return true;
}

static bool spawn(Visit *visit, const void *job_request, void *result, Error *err) {
    const SpawnRequest *request = job_request;
    const char *line = request->command;
    return (visit->resumed ||
            keyring_open_typed(visit->keyring, request->typed, visit->arena, &line, err)) &&
           background_start_in(visit, line, "process_not_started", result, err);
}

bool background_spawn(Job *job, const void *request, void *result, Error *err) {
    return visit_writing(job, &((const SpawnRequest *)request)->sandbox, &JOB_SANDBOX_SPAWN, spawn,
                         request, result, err);
}
