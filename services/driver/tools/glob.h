/* Globs as regular expressions, so that ripgrep can match names without overriding .gitignore. */
#pragma once

#include "common/base/buf.h"

/*
 * Appends an expression for the paths that `glob` matches, where each is listed with `prefix`
 * before it. A glob without a slash matches a name at any depth.
 */
void glob_to_regex(Buf *out, Slice prefix, Slice glob);
