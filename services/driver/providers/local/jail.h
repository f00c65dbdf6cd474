/* What a local sandbox sees of the host, as arguments to bubblewrap. */
#pragma once

#include "common/io/process.h"
#include "services/shared/settings.h"

#define JAIL_SECCOMP_FD 4

typedef struct {
    Strings shared_args; /* the same for every sandbox */
    Strings host_args;   /* for one that has the host's system */
    Strings image_args;  /* for one that has its own */
    Strings image_command;
    const char *guest;        /* our copy of its program */
    const char *certificates; /* the folder that sandboxes have them in */
    Account account;          /* uid 0 unless we are root, in which case sandboxes run as this */
    Arena arena;
} Jail;

/* The value of `account`. Lets it pass through `driver_folder`. */
Account jail_account(const Settings *settings, const char *driver_folder, Arena *arena);

/* Puts the guest and the files for /etc in `driver_folder`, and fills in a zeroed Jail. */
bool jail_init(Jail *jail, const Settings *settings, const char *driver_folder, Error *err);
void jail_free(Jail *jail);

typedef struct {
    const char *folder; /* the sandbox's own */
    const char *files;  /* where its workspace and home are, and its `root` if it has one */
    const char *mode;
} Cell;

/* Makes the folders that the sandbox writes to, and returns the command that starts it. */
bool jail_prepare(const Jail *jail, Cell cell, Arena *arena, ProcessSpec *out, Error *err);
