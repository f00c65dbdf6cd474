/* Requests to a preview's origin. They never reach the API, and the API's never reach a sandbox. */
#pragma once

#include "services/gateway/core/gateway.h"

/* Responds, and returns true, if the request's host is a preview's. */
bool previews_handle(Gateway *gateway, HttpRequest *request);
