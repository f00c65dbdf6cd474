/* Standard input, read so that Ctrl-C is heard while a person is being waited for. */
#pragma once

#include "common/io/socket.h"

/* NULL for a file, which is always ready. */
Socket *input_watch(void);
/* Appends the whole of a file, or for "-" of standard input. Fails past the buffer's limit. */
bool input_read(const char *path, Buf *into, Error *err);
/* Asks at the terminal for one line, which is not echoed. Appends it with its newline. */
bool input_ask_secret(const char *prompt, Buf *into, Error *err);
