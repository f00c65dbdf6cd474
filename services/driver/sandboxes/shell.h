/* Running a user's or a model's command, in the foreground or as a background process. */
#pragma once

#include "services/driver/sandboxes/step.h"

/* UTF-8 of at most `max_bytes`. What does not fit is left out of the middle, with its count. */
Slice kept_text(Arena *arena, const Kept *kept, size_t max_bytes, bool *cut);

/* A line of bash that sets what the set-up has exported. scripts/process.sh has this too. */
#define LOAD_EXPORTS "[ ! -r ~/.outboard/environment ] || . ~/.outboard/environment; "

typedef struct {
    bool in_gap; /* Some output was missed, so the rest of this line may be the end of a secret. */
    Buf held;    /* This may be the start of a secret. */
    Buf unfinished; /* The next chunk completes this character. */
} LiveOutput;

/* Publishes a command's output as it comes. */
typedef struct {
    SandboxStep *step;
    const char *call_id; /* It is NULL for an exec. */
    LiveOutput outputs[2];
    size_t sent_bytes;
} Broadcast;

void broadcast_free(Broadcast *broadcast);
DEFINE_SCOPED(Broadcast, broadcast_free)

/* Takes the base of previews' URLs from the gateways in `roster`. */
void driver_note_previews(Driver *driver, json_t *roster);
/* Adds a NAME=value for each of the session's previews, if there are any. It may wait. */
void add_preview_variables(Driver *driver, const char *session, Strings asked_ports, Arena *arena,
                           Strings *out);
/* The start of an argv that gives what follows the variables of a user's or a model's command. */
Strings shell_environment(const SandboxStep *step);
/* `bash -c command`, with its output going to `broadcast`. */
Command shell_command(Broadcast *broadcast, const char *command, int64_t timeout_s);
/* Runs that as the step's command with effects, and redacts its output. */
bool shell_run(Broadcast *broadcast, Command command, CommandExit *out, Error *err);
/* Runs it so that the kernel lets it change nothing, and redacts its output. */
bool shell_run_read_only(Broadcast *broadcast, Command command, CommandExit *out, Error *err);

#define PROCESSES_PATH "/tmp/outboard-processes" /* scripts/process.sh has this too. */

/* The id of the process that this step starts. */
const char *background_id(const SandboxStep *step);
/* Runs process.sh with `args`, which make it start `line`. */
Command background_command(const SandboxStep *step, const char *line, Strings args);
/* The step's command with effects. If the sandbox refuses, it fails with `refusal_code`. */
bool background_start_in(SandboxStep *step, const char *line, const char *refusal_code,
                         SpawnResult *out, Error *err);
