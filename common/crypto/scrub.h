/*
 * Finds and replaces known secrets in bytes: as they are, in base64 at any offset, percent-encoded
 * and escaped for JSON. A secret of several lines is found line by line.
 *
 * Where text is cut or still arriving, its last bytes may begin a secret. How many are held back
 * depends on what kind of characters they are and never on whether they match, or else whoever
 * chooses the text could guess a secret one byte at a time.
 *
 * Everywhere, a NULL scrubber knows no secrets.
 */
#pragma once

#include "common/base/arena.h"

/* Anything shorter turns up by chance, and is left alone. */
#define SCRUB_MIN_BYTES 6

typedef struct Scrubber Scrubber;

Scrubber *scrubber_new(void);
void scrubber_free(Scrubber *scrubber);
DEFINE_OWNED(Scrubber, scrubber_free)

/* Copies both. */
void scrubber_add(Scrubber *scrubber, Slice secret, const char *replacement);
/* Roughly how much memory it takes. */
size_t scrubber_bytes(const Scrubber *scrubber);

/* The length of the longest form of any secret. */
size_t scrub_reach(const Scrubber *scrubber);
/* The replacement of the first secret in `bytes`, or NULL. */
const char *scrub_find(const Scrubber *scrubber, Slice bytes);
/* `bytes` itself if it is clean; else a copy that ends in a NUL. */
Slice scrub(const Scrubber *scrubber, Arena *arena, Slice bytes);

/* Appends all that is safe whatever follows `bytes`, and returns how many of them that took. */
size_t scrub_head(const Scrubber *scrubber, Buf *out, Slice bytes);
/* Appends all that is safe whatever came before, and returns how many of them it left out. */
size_t scrub_tail(const Scrubber *scrubber, Buf *out, Slice bytes);

/* For bytes that come in pieces. `held` starts empty, and keeps what is not yet safe. */
void scrub_piece(const Scrubber *scrubber, Buf *held, Buf *out, Slice piece);
void scrub_end(const Scrubber *scrubber, Buf *held, Buf *out);

/* Returns `json` if it is clean, or else a copy with the secrets replaced inside its strings. */
Slice scrub_json(const Scrubber *scrubber, Arena *arena, Slice json);
