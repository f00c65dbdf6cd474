/*
 * A server on loopback that answers "<METHOD PATH q=QUERY x=X-HEADER body=BODY>".
 * /refuse answers 403 without reading the body; /hang streams a word and then falls silent.
 */
#pragma once

#include "common/http/server.h"
#include "common/io/net.h"
#include "tests/unit/support/check.h"

#define ECHO_BODY_MAX_BYTES 64

typedef struct {
    HttpServer *server;
    Address address;
} Echo;

Echo echo_start(void);
void echo_stop(Echo *echo);
DEFINE_SCOPED(Echo, echo_stop)
