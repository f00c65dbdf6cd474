/* What a gateway or a driver may ask the GitHub worker outside any run. */
#pragma once

#include "services/github/git/mirror.h"

/* The `service` of those queries. */
typedef struct {
    Forges *forges;
    Mirrors *mirrors;
    List readers; /* These are the requests of sandboxes that are being answered. */
} QueryService;

extern const QueryHandler FORGE_QUERIES[];
extern const size_t FORGE_QUERY_COUNT;

/* The name of the first forge with an API that is set up, GitHub first; or NULL. */
const char *forge_in_use(const Forges *forges);
