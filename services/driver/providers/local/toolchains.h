/* The programs that a local sandbox gets from outside the host's /usr, and its PATH. */
#pragma once

#include "services/driver/providers/local/jail.h"

/* `folder` holds the jail's own files. */
bool toolchains_share(Jail *jail, const Settings *settings, const char *folder, Error *err);
/* Adds the mounts that cover credentials. People may write those at any time, so each start asks.
 */
void toolchains_cover_private(const Jail *jail, Arena *arena, Strings *args);
