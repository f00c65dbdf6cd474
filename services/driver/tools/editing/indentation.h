/* Works out how a model's indentation differs from a file's, and indents new lines to match. */
#pragma once

#include "common/base/arena.h"

/* The indentation of one line, as the model quoted it and as the file has it. */
typedef struct {
    Slice written;
    Slice actual;
} IndentPair;

/* In columns, the actual indentation is `written` * `halves` / 2 + `shift`. */
typedef struct {
    int64_t tab_width;
    int64_t halves;
    int64_t shift;
} IndentRule;

/* Set `pairs`, and zero the rest. */
typedef struct {
    ARRAY(IndentPair) pairs;
    IndentRule rule;
    bool as_written;   /* The model quoted all indentation exactly. */
    bool keeps_widths; /* It differs at most in having spaces for tabs, or tabs for spaces. */
    bool uses_tabs;
} Indentation;

/*
 * Finds one rule that explains all the pairs, and can indent each of the `wanted`. It is false if
 * there is none, or if two such rules would put a line in different blocks.
 */
bool indentation_settle(Indentation *indentation, Slice file, Slices wanted);
/* Appends the file's form of one of the `wanted`. */
void indentation_add(const Indentation *indentation, Slice written, Buf *out);
