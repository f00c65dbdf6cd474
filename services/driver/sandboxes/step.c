#include "services/driver/sandboxes/step.h"

#include "common/base/log.h"
#include "common/io/fault.h"
#include "common/io/file.h"
#include "common/io/offload.h"
#include "services/driver/sandboxes/journal.h"

#include <inttypes.h>
#include <string.h>

#define SCRIPT_MS (10 * MINUTE_MS)
#define SCRIPT_KEEP_BYTES (16 * KIB)
#define COMPLAINT_MAX_BYTES 600

extern const Assets DRIVER_ASSETS;

static const bool ALWAYS = true;

/* What an earlier driver left half done is made up for by the first job that has the policy. */
static bool confine(Sandbox *sandbox, bool has_policy, Error *err) {
    Egress *egress = sandbox->egress;
    OWNED(Lock) held = lock_take(&sandbox->confining, NO_DEADLINE, err);
    int64_t changes = egress->changes;
    if (!held || text_empty(egress->rules.session) ||
        (sandbox->confined_at == changes && (sandbox->confined || !has_policy))) {
        return held != NULL;
    }
    if (!sandbox->pool->provider->confine(sandbox->machine, egress, err)) {
        redact_error(egress->keyring->redactor, err);
        return false;
    }
    sandbox->confined = true;
    sandbox->confined_at = changes;
    return true;
}

/* `keyring` is the one that the job came with. `policy` may be NULL. */
static bool configure_sandbox(Sandbox *sandbox, const Envelope *job, Keyring *keyring,
                              const NetworkPolicy *policy, Error *err) {
    egress_update(sandbox->egress, job, keyring, policy);
    return !sandbox->pool->provider->confine || confine(sandbox, policy != NULL, err);
}

static SandboxStep step_of(Job *job, const SandboxTarget *target, Sandbox *sandbox) {
    const char *id =
        arena_printf(&job->arena, "%s.%" PRId64, job->envelope.run, job->envelope.step);
    return (SandboxStep){job, &job->arena, job->service, sandbox, id, target->ports};
}

static bool perform(SandboxStep *step, StepWork *work, const void *request, void *result,
                    Error *err) {
    const Envelope *job = &step->job->envelope;
    OWNED(Keyring) keyring =
        keyring_open_cached(&step->driver->keyrings, step->driver->keys, "OUTBOARD_DRIVER_KEY",
                            job->session, job->sealed, err);
    if (!keyring || !configure_sandbox(step->sandbox, job, keyring, NULL, err)) {
        return false;
    }
    /* The sweeper resends a cancellation without any. */
    Keyring *known = step->sandbox->egress->keyring;
    OWNED(Keyring) newest =
        keyring_share(known && known->version > keyring->version ? known : keyring);
    step->keyring = newest;
    bool done = work(step, request, result, err);
    if (!done) {
        redact_error(newest->redactor, err);
    }
    step->keyring = NULL;
    return done;
}

static bool fail_stopped(Error *err) {
    return fail(err, ERR_SANDBOX_STOPPED, "the sandbox has stopped");
}

static bool fail_interrupted(const SandboxPool *pool, Error *err) {
    return fail(err, ERR_INTERRUPTED,
                "interrupted: the sandbox stopped while this was running. It may have had effects, "
                "and it was not run again. %s; all processes are gone",
                pool->provider->is_cluster ? "You will be told if files were lost"
                                           : "Files are as it left them");
}

bool step_run_reading(Job *job, const SandboxTarget *target, StepWork *work, const void *request,
                      void *result, Error *err) {
    Driver *driver = job->service;
    OWNED(Sandbox) sandbox = pool_use(&driver->pool, target);
    SandboxStep step = step_of(job, target, sandbox);
    if (sandbox && perform(&step, work, request, result, err)) {
        return true;
    }
    if ((!sandbox || error_is(err, ERR_CLOSED))) {
        return fail_stopped(err);
    }
    return false;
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
static bool check_resumed(SandboxStep *step, const Record *record, Error *err) {
    return (record->state == RECORD_UNSEEN && !step->sandbox->journal_has_gaps) ||
           step->sandbox->client->knows(step->sandbox->client, step->id, &step->resumed, err);
}

/* The guest's copy may go only once ours is safe. */
static void record_outcome(SandboxStep *step, const Record *record, const Outcome *outcome) {
    Error err;
    if (journal_finish(record, outcome, &err)) {
        step->sandbox->client->release(step->sandbox->client, step->id);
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

typedef struct {
    const SandboxStep *step;
    const SandboxTarget *target;
    const char *folder;
    Record record;
} JournalEntry;

/* All of this is one trip to a thread, since every command waits for it. */
static bool enter_in_journal(void *arg, Error *err) {
    JournalEntry *entry = arg;
    const SandboxStep *step = entry->step;
    return take_stamp(entry->folder, entry->target, step->sandbox != NULL, err) &&
           (step->sandbox ? journal_begin : journal_read)(entry->folder, entry->target->incarnation,
                                                          step->id, step->arena, &entry->record,
                                                          err);
}

bool step_run_writing(Job *job, const SandboxTarget *target, const JobType *type, StepWork *work,
                      const void *request, void *result, Error *err) {
    SandboxPool *pool = &((Driver *)job->service)->pool;
    OWNED(Sandbox) sandbox = pool_use(pool, target);
    SandboxStep step = step_of(job, target, sandbox);
    JournalEntry entry = {&step, target, pool_sandbox_folder(pool, target->id, step.arena)};
    if (!offload(enter_in_journal, &entry, err)) {
        return false;
    }
    Record record = entry.record;
    if (record.state == RECORD_DONE) {
        return replay(record.outcome, type, step.arena, result, err);
    }
    if (!sandbox && record.state == RECORD_UNSEEN) {
        return fail_stopped(err);
    }
    if (!sandbox || record.state == RECORD_GONE) {
        pool_stop(pool, target);
        return fail_interrupted(pool, err);
    }
    if (check_resumed(&step, &record, err) && perform(&step, work, request, result, err)) {
        FAULT_POINT("after-effect", type->kind);
        record_outcome(&step, &record,
                       &(Outcome){wire_encode_in(step.arena, type->result, result)});
        return true;
    }
    if (error_is(err, ERR_CLOSED)) {
        /* The workspace lease ends with this step, so nothing of it may be left running. */
        pool_stop(pool, target);
        return fail_interrupted(pool, err);
    }
    /* A cancellation is recorded too, as the tombstone for any late delivery. */
    if (!err->transient && (job->revoked || !fiber_cancelled())) {
        record_outcome(&step, &record, &(Outcome){.failure = failure_from(err, step.arena)});
    }
    return false;
}

static bool run(SandboxStep *step, const Command *command, CommandExit *out, Error *err) {
    if (!step->sandbox->client->run(step->sandbox->client, command, step->arena, out, err)) {
        return false;
    }
    out->err = redact_kept(step->keyring->redactor, step->arena, out->err);
    return true;
}

bool step_inspect(SandboxStep *step, Command command, CommandExit *out, Error *err) {

    command.id = arena_printf(step->arena, "%s.%d", step->id, ++step->inspections);
    command.kill_on_cancel = &ALWAYS;
    bool ran = run(step, &command, out, err);
    step->sandbox->client->release(step->sandbox->client, command.id);
    if (!ran) {
        return false;
    }
    if (fiber_cancelled()) {
        return fail(err, ERR_CANCELLED, "cancelled");
    }
    return true;
}

bool step_check_disk(SandboxStep *step, Error *err) {
    if (error_is(err, ERR_SYSTEM) && disk_is_full(step->driver->pool.folder)) {
        return fail_transient(err, ERR_DISK_FULL, "the driver's disk is full: %s", err->message);
    }
    return false;
}

static bool gather(void *content, Slice bytes, Error *err) {
    buf_add(content, bytes);
    return true;
}

bool step_load(SandboxStep *step, Command command, int64_t max_bytes, Buf *into, CommandExit *out,
               Error *err) {
    command.spec.spool_bytes = max_bytes;
    command.sink = gather;
    command.sink_arg = into;
    return step_inspect(step, command, out, err) || step_check_disk(step, err);
}

bool step_execute(SandboxStep *step, Command command, CommandExit *out, Error *err) {
    FAULT_POINT("before-effect", step->job->envelope.kind);
    command.id = step->id;
    command.spec.durable = true;
    command.kill_on_cancel = &step->job->revoked;
    if (step->resumed) {
        command.input = S("");
        command.input_fd = 0;
    } else if (step->job->revoked || fiber_cancelled()) {
        return fail(err, ERR_CANCELLED, "cancelled");
    } else if (!job_confirm(step->job, &(Deadline){0}, err)) {
        return false;
    }
    return run(step, &command, out, err);
}

Command script_command(Arena *arena, const char *name, Strings args) {
    Command command = {.spec = {.timeout_ms = SCRIPT_MS, .keep_bytes = SCRIPT_KEEP_BYTES}};
    /*
     * It runs by its full path and with its own PATH, since a command may have put anything in its
     * home.
     */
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
    if (complaint.len) {
        return fail(err, code, "%.*s", SLICE_ARG(complaint));
    }
    return fail(err, code, "exit code %" PRId64, exit->code);
}

Kept redact_kept(const Scrubber *redactor, Arena *arena, Kept kept) {
    SCOPED(Buf) head = {0};
    SCOPED(Buf) tail = {0};
    int64_t left_out = kept.total_bytes - (int64_t)(kept.head.len + kept.tail.len);
    if (!redactor) {
        return kept;
    }
    if (left_out) {
        left_out += (int64_t)(kept.head.len - scrub_head(redactor, &head, kept.head));
        left_out += (int64_t)scrub_tail(redactor, &tail, kept.tail);
    } else {
        SCOPED(Buf) held = {0};
        scrub_piece(redactor, &held, &head, kept.head);
        scrub_piece(redactor, &held, &head, kept.tail);
        scrub_end(redactor, &held, &head);
    }
    return (Kept){arena_copy(arena, buf_slice(&head)), arena_copy(arena, buf_slice(&tail)),
                  left_out + (int64_t)(head.len + tail.len)};
}

Slice redact_head(const Scrubber *redactor, Arena *arena, Slice text) {
    SCOPED(Buf) clean = {0};
    scrub_head(redactor, &clean, text);
    return arena_copy(arena, buf_slice(&clean));
}

void redact_error(const Scrubber *redactor, Error *err) {
    SCOPED(Arena) arena = {0};
    Slice message = slice_of(err->message);
    if (scrub_find(redactor, message)) {
        error_reword(err, err->code, "%s", scrub(redactor, &arena, message).data);
    }
}

bool configure_by_id(Job *job, const char *id, const NetworkPolicy *policy, const Origins *origins,
                     Error *err) {
    Driver *driver = job->service;
    const Sandbox *listed = map_get(&driver->pool.by_id, id);
    OWNED(Sandbox) sandbox =
        listed ? pool_use(&driver->pool, &(SandboxTarget){id, listed->incarnation}) : NULL;
    if (sandbox && origins) {
        egress_set_origins(sandbox->egress, *origins);
    }
    /* If it cannot be opened, the policy still counts, and the next command says what is wrong. */
    OWNED(Keyring) keyring =
        keyring_open(driver->keys, "OUTBOARD_DRIVER_KEY", job->envelope.session,
                     job->envelope.sealed, IGNORE_ERROR);
    return !sandbox || configure_sandbox(sandbox, &job->envelope, keyring, policy, err);
}
