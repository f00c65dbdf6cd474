/* What a person is shown in place of a preview's application, or of what else they opened. */
#pragma once

#include "common/http/server.h"

/* A page for a browser, and a problem for any other client. `port` is a preview's, or 0. */
void page_respond(HttpRequest *request, int status, const Error *problem, const char *field,
                  int64_t port);
