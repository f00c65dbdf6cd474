/*
 * Rewrites a file with some parts replaced and every other byte kept. The parts are found in the
 * file's plain form, in which each CRLF is an LF. New lines end as the lines around them do.
 */
#pragma once

#include "common/base/buf.h"
#include "common/base/error.h"

#define LINE_RANGES_MAX 12

typedef struct {
    size_t first; /* The lines of a file are counted from 1. */
    size_t count;
} LineRange;

/* The places in a file that the model should be shown, in order. */
typedef struct {
    LineRange items[LINE_RANGES_MAX];
    size_t count;
    bool more; /* There were further places. */
} LineRanges;

void line_ranges_add(LineRanges *ranges, LineRange range);
/* The lines that `part`, which must lie within `text`, is on. */
LineRange line_range_of(Slice text, Slice part);

/* Set `out` and `changed`, and zero the rest. */
typedef struct {
    Buf *out;
    LineRanges *changed; /* It gets the lines of `out` that hold each replacement. */
    Buf plain;
    size_t passed; /* This much of the plain form has been dealt with. */
    Slice rest;    /* These bytes of the file itself have not. */
    Slice ending;  /* The last line passed ended so, or until then the first line. */
} Splicer;

void splicer_free(Splicer *splicer);
DEFINE_SCOPED(Splicer, splicer_free)

/* Returns the plain form of `content`. */
Slice splicer_begin(Splicer *splicer, Slice content);
/* `part` must lie in the plain form, after every part before it. `text` has LFs. */
void splicer_replace(Splicer *splicer, Slice part, Slice text);
/* Fails if `out` has overflowed. */
bool splicer_end(Splicer *splicer, Error *err);

/* Appends `source` with each `old_text` replaced. */
void add_replacing(Buf *out, Slice source, Slice old_text, Slice new_text);
