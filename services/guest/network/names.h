/* The sandbox's resolver. It makes every answer up, so no question leaves the sandbox. */
#pragma once

#include "common/base/arena.h"
#include "common/base/map.h"

/* Past this many, the oldest name's address is given to the next. */
#define NAMES_MAX 16384

/* A zeroed one is ready. */
typedef struct {
    Map slot_by_name;
    char **slots;
    size_t next;
} Names;

void names_free(Names *names);
DEFINE_SCOPED(Names, names_free)

/* Appends the reply to a DNS query. False if it deserves none. */
bool names_answer(Names *names, Slice query, Buf *reply);
/* The name that was given this address, or else the address as text. */
const char *names_host(const Names *names, uint32_t address, Arena *arena);
