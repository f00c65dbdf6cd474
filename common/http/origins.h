/*
 * The servers that have answered this process. A server that has answered and is now silent is
 * probably restarting, while one that has never answered probably has a mistake in its URL.
 */
#pragma once

#include <stdbool.h>

/* Only the scheme, host and port of `url` matter. */
void origin_note_answer(const char *url);
bool origin_has_answered(const char *url);
