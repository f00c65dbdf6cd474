/* The Outboard elsewhere that `outboard login URL` has chosen, kept in a file of the user's own. */
#pragma once

#include "services/shared/settings.h"

const char *saved_login_path(Arena *arena);
bool saved_login_write(const char *url, const char *token, Error *err);
/* Fills in `url` and `token` from it, unless the variables name another Outboard or a key. */
bool saved_login_apply(Settings *settings, Error *err);
