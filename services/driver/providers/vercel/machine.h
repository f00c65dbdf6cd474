/* A running Vercel session, and the commands that go to it through the envoy
 * (proto/messages/envoy.h). */
#pragma once

#include "services/driver/providers/provider.h"
#include "services/driver/providers/vercel/remote.h"

/* In a sandbox's folder: for each durable command, its slot and Vercel's id for it. */
#define COMMANDS_FOLDER "commands"

struct Machine {
    const Api *api;
    FiberGroup *bridges; /* which outlive the handle */
    const char *folder;
    const char *session;
    int64_t ends_ms;
    Strings routes; /* as in Deed */
    bool gone;
    bool walled;  /* it is known to have no network, as it had when it was started */
    Buf released; /* slots for the next command to clear away */
    Arena arena;
};

/* Starts the envoy with these arguments, and then `argv` in its encoding. */
Remote envoy_remote(const Machine *machine, Strings args, Strings argv);

/* As in Provider. */
bool vercel_knows(Machine *machine, const char *command_id, bool *known, Error *err);
bool vercel_run(Machine *machine, const Command *command, Arena *arena, CommandExit *out,
                Error *err);
void vercel_release(Machine *machine, const char *command_id);
