/* What a local sandbox sees of the host, as arguments to bubblewrap. */
#pragma once

#include "common/io/process.h"
#include "proto/settings.h"

#define JAIL_SECCOMP_FD 4

typedef struct {
    Strings shared_args; /* the same for every sandbox */
    Account account;     /* uid 0 unless we are root, in which case sandboxes run as this */
    Arena arena;
} Jail;

/* The value of `account`. Lets it pass through `driver_folder`. */
Account jail_account(const Settings *settings, const char *driver_folder, Arena *arena);

/* Puts the guest and the files for /etc in `driver_folder`, and fills in a zeroed Jail. */
bool jail_init(Jail *jail, const Settings *settings, const char *driver_folder, Error *err);
void jail_free(Jail *jail);

/* Makes the folders that the sandbox writes to, and returns the command that starts it. */
bool jail_prepare(const Jail *jail, const char *sandbox_folder, Arena *arena, ProcessSpec *out,
                  Error *err);
