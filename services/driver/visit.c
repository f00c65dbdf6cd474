#include "services/driver/visit.h"

#include "common/base/log.h"
#include "common/io/fault.h"
#include "common/io/file.h"
#include "services/driver/configure.h"
#include "services/driver/journal.h"
#include "services/driver/redact.h"

#include <inttypes.h>
#include <string.h>

#define SCRIPT_MS (10 * MINUTE_MS)
#define SCRIPT_KEEP_BYTES (16 * KIB)
#define COMPLAINT_MAX_BYTES 600

extern const Assets DRIVER_ASSETS;

static const bool ALWAYS = true;

static Visit visit_of(Job *job, const SandboxTarget *target, Sandbox *sandbox) {
    const char *id =
        arena_printf(&job->arena, "%s.%" PRId64, job->envelope.run, job->envelope.step);
    return (Visit){job, &job->arena, job->service, sandbox, id, target->ports};
}

static bool perform(Visit *visit, VisitWork *work, const void *request, void *result, Error *err) {
    const Envelope *job = &visit->job->envelope;
    OWNED(Keyring) keyring =
        keyring_open(visit->driver->keys, "OUTBOARD_DRIVER_KEY", job->session, job->sealed, err);
    if (!keyring || !configure_sandbox(visit->sandbox, job, keyring, NULL, err)) {
        return false;
    }
    /* The sweeper resends a cancellation without any. */
    Keyring *known = visit->sandbox->gate->keyring;
    OWNED(Keyring) newest =
        keyring_share(known && known->version > keyring->version ? known : keyring);
    visit->keyring = newest;
    bool done = work(visit, request, result, err);
    if (!done) {
        redact_error(newest->redactor, err);
    }
    visit->keyring = NULL;
    return done;
}

static bool fail_stopped(Error *err) {
    return fail(err, ERR_SANDBOX_STOPPED, "the sandbox has stopped");
}

static bool fail_interrupted(Error *err) {
    return fail(err, ERR_INTERRUPTED,
                "interrupted: the sandbox stopped while this was running. It may have had effects, "
                "and it was not run again. Files are as it left them; all processes are gone");
}

bool visit_reading(Job *job, const SandboxTarget *target, VisitWork *work, const void *request,
                   void *result, Error *err) {
    Driver *driver = job->service;
    OWNED(Sandbox) sandbox = fleet_use(&driver->fleet, target);
    Visit visit = visit_of(job, target, sandbox);
    if (sandbox && perform(&visit, work, request, result, err)) {
        return true;
    }
    return (!sandbox || error_is(err, ERR_CLOSED)) && fail_stopped(err);
}

static bool replay(const Outcome *outcome, const JobType *type, Arena *arena, void *result,
                   Error *err) {
    if (*outcome->failure.code) {
        return fail(err, outcome->failure.code, "%s", outcome->failure.message);
    }
    const void *recorded = wire_decode(arena, type->result, outcome->result, err);
    if (recorded) {
        memcpy(result, recorded, type->result->size);
    }
    return recorded != NULL;
}

/* Finds out whether the guest ever got a command that an earlier delivery had begun. */
static bool look_back(Visit *visit, const Record *record, Error *err) {
    return record->state == RECORD_UNSEEN ||
           visit->driver->fleet.provider->knows(visit->sandbox->machine, visit->step_id,
                                                &visit->resumed, err);
}

/* The guest's copy may go only once ours is safe. */
static void settle(Visit *visit, const Record *record, const Outcome *outcome) {
    Error err;
    if (journal_finish(record, outcome, &err)) {
        visit->driver->fleet.provider->release(visit->sandbox->machine, visit->step_id);
    } else {
        log_warn("cannot journal an outcome: %s", err.message);
    }
}

/* The refusal leads the workflow to start the sandbox, whereupon it sees the folder's stamp. */
static bool take_stamp(const char *folder, const SandboxTarget *target, bool running, Error *err) {
    int64_t folder_ms = journal_stamp_ms(folder);
    if (target->stamp_ms <= folder_ms) {
        return true;
    }
    if (write_stamps_lack(target->earlier, folder_ms)) {
        return fail_stopped(err);
    }
    /* A full disk must not refuse the command that makes room. */
    if (running) {
        journal_stamp(folder, target->stamp_ms, IGNORE_ERROR);
    }
    return true;
}

bool visit_writing(Job *job, const SandboxTarget *target, const JobType *type, VisitWork *work,
                   const void *request, void *result, Error *err) {
    Fleet *fleet = &((Driver *)job->service)->fleet;
    OWNED(Sandbox) sandbox = fleet_use(fleet, target);
    Visit visit = visit_of(job, target, sandbox);
    Record record;
    const char *folder = fleet_sandbox_folder(fleet, target->id, visit.arena);
    if (!take_stamp(folder, target, sandbox != NULL, err) ||
        !(sandbox ? journal_begin : journal_read)(folder, target->incarnation, visit.step_id,
                                                  visit.arena, &record, err)) {
        return false;
    }
    if (record.state == RECORD_DONE) {
        return replay(record.outcome, type, visit.arena, result, err);
    }
    if (!sandbox && record.state == RECORD_UNSEEN) {
        return fail_stopped(err);
    }
    if (!sandbox || record.state == RECORD_GONE) {
        fleet_stop(fleet, target);
        return fail_interrupted(err);
    }
    if (look_back(&visit, &record, err) && perform(&visit, work, request, result, err)) {
        FAULT_POINT("after-effect", type->kind);
        settle(&visit, &record, &(Outcome){wire_encode_in(visit.arena, type->result, result)});
        return true;
    }
    if (error_is(err, ERR_CLOSED)) {
        /* The workspace lease ends with this step, so nothing of it may be left running. */
        fleet_stop(fleet, target);
        return fail_interrupted(err);
    }
    /* A cancellation is recorded too, as the tombstone for any late delivery. */
    if (!err->transient && (job->revoked || !fiber_cancelled())) {
        settle(&visit, &record, &(Outcome){.failure = failure_from(err, visit.arena)});
    }
    return false;
}

static bool run(Visit *visit, const Command *command, CommandExit *out, Error *err) {
    if (!visit->driver->fleet.provider->run(visit->sandbox->machine, command, visit->arena, out,
                                            err)) {
        return false;
    }
    out->err = redact_kept(visit->keyring->redactor, visit->arena, out->err);
    return true;
}

bool visit_look(Visit *visit, Command command, CommandExit *out, Error *err) {
    const Provider *provider = visit->driver->fleet.provider;
    command.id = arena_printf(visit->arena, "%s.%d", visit->step_id, ++visit->looks);
    command.kill_on_cancel = &ALWAYS;
    bool ran = run(visit, &command, out, err);
    provider->release(visit->sandbox->machine, command.id);
    return ran && (!fiber_cancelled() || fail(err, ERR_CANCELLED, "cancelled"));
}

bool visit_blame_disk(Visit *visit, Error *err) {
    if (error_is(err, ERR_SYSTEM) && disk_is_full(visit->driver->fleet.folder)) {
        return fail_transient(err, ERR_DISK_FULL, "the driver's disk is full: %s", err->message);
    }
    return false;
}

static bool gather(void *content, Slice bytes, Error *err) {
    buf_add(content, bytes);
    return true;
}

bool visit_load(Visit *visit, Command command, int64_t max_bytes, Buf *into, CommandExit *out,
                Error *err) {
    command.spec.spool_bytes = max_bytes;
    command.sink = gather;
    command.sink_arg = into;
    return visit_look(visit, command, out, err) || visit_blame_disk(visit, err);
}

bool visit_change(Visit *visit, Command command, CommandExit *out, Error *err) {
    FAULT_POINT("before-effect", visit->job->envelope.kind);
    command.id = visit->step_id;
    command.spec.durable = true;
    command.kill_on_cancel = &visit->job->revoked;
    if (visit->resumed) {
        command.input = S("");
        command.input_fd = 0;
    } else if (visit->job->revoked || fiber_cancelled()) {
        return fail(err, ERR_CANCELLED, "cancelled");
    } else if (!job_confirm(visit->job, &(Deadline){0}, err)) {
        return false;
    }
    return run(visit, &command, out, err);
}

Command script_command(Arena *arena, const char *name, Strings args) {
    Command command = {.spec = {.timeout_ms = SCRIPT_MS, .keep_bytes = SCRIPT_KEEP_BYTES}};
    /* By its full path, and with its own PATH: a command may have put anything in its home. */
    strings_extend(arena, &command.spec.argv,
                   STRINGS("/usr/bin/env", "PATH=/usr/local/bin:/usr/bin:/bin", "BASH_ENV=", "bash",
                           "-c", asset_get(&DRIVER_ASSETS, name).data, name));
    strings_extend(arena, &command.spec.argv, args);
    return command;
}

bool exit_check(const CommandExit *exit, const char *code, Error *err) {
    if (text_equal(exit->ending, ENDING_CANCELLED)) {
        return fail(err, ERR_CANCELLED, "cancelled");
    }
    if (text_equal(exit->ending, ENDING_TIMED_OUT)) {
        return fail(err, code, "it took over %ld minutes", SCRIPT_MS / MINUTE_MS);
    }
    if (exit->code == 0) {
        return true;
    }
    Slice complaint = slice_trim(slice_head(exit->err.head, COMPLAINT_MAX_BYTES));
    return complaint.len ? fail(err, code, "%.*s", SLICE_ARG(complaint))
                         : fail(err, code, "exit code %" PRId64, exit->code);
}
