/* Telling credentials from ordinary text by their looks. Where in doubt, it is a credential. */
#pragma once

#include "common/base/arena.h"
#include "common/base/slice.h"

/* Whether a word, which has no white space, may be a key, a token or a login. */
bool looks_like_key(Slice word);
/* Whether a word, or a part of a variable's name, says that a credential follows. */
bool names_credential(Slice word);
/* Whether a variable is plainly a setting, such as NODE_ENV=production, that nobody need hide. */
bool looks_like_setting(const char *name, Slice value);
/* For text that will be published. It replaces only what is plainly a key, or a URL's password. */
const char *without_keys(Arena *arena, const char *text);
