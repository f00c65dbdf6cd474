/* What the command says of itself, to a person and to a shell. */
#pragma once

#include "services/cli/invocation.h"

#define ANY_NUMBER (-1)

typedef struct {
    const char *name;
    CliCommand *run;
    const char *words; /* as the usage line shows them */
    int word_count;
    const char *options;
    const char *summary;
} Verb;
typedef ARRAY(const Verb) Verbs;

void help_list(Verbs verbs);
void help_verb(const Verb *verb);
/* Each is a command line, without the word "outboard". */
Strings help_examples(const Verb *verb, Arena *arena);
