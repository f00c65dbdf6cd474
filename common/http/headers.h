/* Header fields, of a request or a reply. */
#pragma once

#include "common/base/arena.h"

typedef struct {
    const char *name;
    const char *value;
} HttpHeader;

typedef ARRAY(HttpHeader) HttpHeaders;

/* The first value with this name in any letter case, or "". */
const char *http_header(const HttpHeaders *headers, const char *name);
/* Copies both, trimming the value. */
void http_header_add(Arena *arena, HttpHeaders *headers, Slice name, Slice value);

const char *http_reason(int status);
