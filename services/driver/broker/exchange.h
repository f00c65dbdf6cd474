/*
 * A connection's HTTP/1.1 requests, one after another. Each is written anew, so that the server
 * cannot read it otherwise than the broker has. If the connection is intercepted, secrets are put
 * into the requests and taken out of the replies.
 */
#pragma once

#include "services/driver/broker/connection.h"

void exchange_serve(Connection *connection);
/* Answers the first request with `cause`, and passes nothing on. */
void exchange_refuse(Connection *connection, int status, const Error *cause);
