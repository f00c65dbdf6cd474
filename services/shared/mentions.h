/*
 * Keeps what Outboard writes on a forge from notifying anybody, by an invisible character after
 * each "@" that could begin a mention. None of this changes a text twice.
 */
#pragma once

#include "common/base/arena.h"

/* Code and links are copied from, so they stay as they are. The fiber waits for a thread. */
const char *markdown_without_mentions(const char *text, Arena *arena);
/* This is for a text that is not Markdown, such as a title. The second undoes the first. */
const char *text_without_mentions(const char *text, Arena *arena);
const char *text_with_mentions(Slice text, Arena *arena);
