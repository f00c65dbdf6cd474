/*
 * Carries a change over from a text as the model quoted it to that text as the file has it. A line
 * that the model left alone keeps the file's bytes. Any other gets the file's indentation and quote
 * marks. Where the model's meaning is in doubt, nothing is guessed.
 */
#pragma once

#include "common/base/arena.h"

typedef struct {
    Slice file;
    Slice found; /* This is a loose match of `old_text`, within `file`. */
    Slice old_text;
    Slice new_text;
    bool whole_lines; /* The model must have written each line's indentation, the first's too. */
} Misquote;

/* Gives what is to replace `found`. It is false if that cannot be done safely. */
bool fit_replacement(const Misquote *misquote, Arena *arena, Slice *out);
