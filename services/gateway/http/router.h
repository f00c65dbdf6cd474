/*
 * Takes a request through a table of routes: to its caller, its body, its handler and its status.
 */
#pragma once

#include "services/gateway/auth/access.h"
#include "services/gateway/http/call.h"

/* A route with these has its body parsed, and checks the fields itself. */
#define ANY_FIELDS "*"

typedef struct {
    const char *method;
    const char *path; /* A "*" stands for an id, and a "*.*" for a file's name. */
    Handler *handle;
    AccessLevel
        needs; /* A MAY_ one is on the session, run or snapshot that the path names first. */
    const char *fields; /* Its JSON body may have only these. With NULL, the body is not read. */
    const char
        *makes; /* If it takes an Idempotency-Key, this is the prefix of the id of what it makes. */
} Route;

void router_dispatch(const Route *routes, size_t count, Gateway *gateway, HttpRequest *request);
/* The labels come from the route, which may be NULL, so that no client can choose them. */
void count_request(const Route *route, int status);
