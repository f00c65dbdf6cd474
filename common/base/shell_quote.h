#pragma once

#include "common/base/buf.h"

/* Appends what a POSIX shell reads as the one word `text`, which must hold no NUL. */
void shell_quote(Buf *out, Slice text);
