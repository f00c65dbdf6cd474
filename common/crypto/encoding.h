/* Bytes as text. Encoders append; decoders append and return false on malformed input. */
#pragma once

#include "common/base/arena.h"

void hex_encode(Buf *out, Slice bytes);
bool hex_decode(Buf *out, Slice text);

void base64_encode(Buf *out, Slice bytes);
/* The URL-safe alphabet, without padding. */
void base64url_encode(Buf *out, Slice bytes);
/* Takes either alphabet, with or without padding and white space. */
bool base64_decode(Buf *out, Slice text);
/*
 * Decodes the body of a key in PEM as people paste it: with CRLF, with its line breaks written as
 * "\n" or turned into spaces, or wrapped whole in base64.
 */
bool pem_decode(Buf *out, Slice text);

/* Escapes all but the unreserved characters of a URL. */
void percent_encode(Buf *out, Slice bytes);
const char *url_escape(const char *text, Arena *arena); /* It does the same to a copy. */
bool percent_decode(Buf *out, Slice text);
/* Names and values alternate in `fields`; an empty value is left out. */
const char *form_encode(Strings fields, Arena *arena);
