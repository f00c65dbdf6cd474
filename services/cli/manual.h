/* The page outboard(1), made from the tables that --help reads. */
#pragma once

#include "services/cli/help.h"

/* As roff, to standard output. */
void manual_print(Verbs verbs);
