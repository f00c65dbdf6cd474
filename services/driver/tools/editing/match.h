/*
 * Finds text that a model has quoted slightly wrong. A loose match differs from the quotation only
 * in the space at either end of its lines, and in the style of its quote marks.
 */
#pragma once

#include "services/driver/tools/editing/splice.h"

/* Set `text`, which has LFs and no BOM, and zero the rest. */
typedef struct {
    Slice text;
    Buf folded;    /* This is `text` without all that a loose match ignores. */
    size_t misses; /* This many places that were no match have been looked at. */
} Haystack;

void haystack_free(Haystack *haystack);
DEFINE_SCOPED(Haystack, haystack_free)

typedef enum {
    MATCH_WHOLE_LINES, /* The quotation must be of whole lines. */
    MATCH_WHOLE_WORDS, /* It may begin and end within a line. */
} MatchBounds;

/*
 * Finds the first loose match that begins at or after the offset `from`. A match takes in the space
 * around a line that it covers whole.
 */
bool match_loosely(Haystack *haystack, size_t from, Slice quoted, MatchBounds bounds, Slice *out);
/* Whether it has stopped looking, so that there may be matches that it did not find. */
bool haystack_gave_up(const Haystack *haystack);
/* Finds the lines of `text` that are most like `quoted`. It is false if none come near. */
bool match_nearest(Slice text, Slice quoted, LineRange *out);

/* A line, as a loose match sees it. */
typedef struct {
    Slice indent;
    Slice body; /* If this is empty, all the line's space is in `trail`. */
    Slice trail;
} LineParts;

LineParts line_parts(Slice line);
/* Returns the straight or curly quote mark that `text` begins with, or nothing. */
Slice leading_quote(Slice text);
