/* The table of routes, which proto/api/openapi.yaml describes. */
#pragma once

#include "common/http/server.h"

/* This HttpHandler takes the Gateway. */
void routes_handle(HttpRequest *request, void *gateway);
