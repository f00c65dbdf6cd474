/* What a preview shows in place of the application. */
#pragma once

#include "common/http/server.h"

/* A page for a browser, and a problem for any other client. */
void page_respond(HttpRequest *request, int status, const Error *problem, int64_t port);
