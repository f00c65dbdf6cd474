/* The part of a pull request's body that only Outboard writes. */
#pragma once

#include "common/base/arena.h"

/* `body` with that part at its top, in place of any that it had. An empty `check` removes it. */
const char *body_with_check(const char *body, const char *check, Arena *arena);

/* `body` with a link to the session at its end, if Outboard has a public URL. */
const char *body_with_link(const char *body, const char *public_url, const char *session,
                           Arena *arena);
