/*
 * .env files as people write them: UTF-8 or UTF-16, any line ends, `export`, comments, and values
 * that are bare or in quotes of any kind, which may span lines.
 *
 * Double quotes know \n, \r, \t, \", \\ and \$. There and in a bare value, $NAME, ${NAME} and
 * ${NAME:-text} stand for a value set above; any other $ is itself. In a bare value, # begins a
 * comment only after white space.
 */
#pragma once

#include "common/base/arena.h"
#include "common/base/error.h"

#define DOTENV_MAX_BYTES MIB
#define DOTENV_ENTRIES_MAX 1000
#define VARIABLE_NAME_MAX_BYTES 100

typedef struct {
    const char *name;  /* Unlike a variable's name, it may have dots and dashes. */
    const char *value; /* It is NULL on a line that has only a name. */
    int line;
} DotenvEntry;
typedef ARRAY(DotenvEntry) Dotenv;

/* A name that is set again keeps its last value. Errors give the line, and never quote it. */
bool dotenv_parse(Slice file, Arena *arena, Dotenv *out, Error *err);

bool variable_name_valid(Slice name);
