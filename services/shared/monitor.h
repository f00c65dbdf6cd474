/* What every service tells a monitor, without asking for a key: /healthz and /metrics. */
#pragma once

#include "common/http/server.h"

/* Call once, as the process starts. */
void monitor_begin(const char *service);

void monitor_respond_health(HttpRequest *request);
void monitor_respond_metrics(HttpRequest *request);

/* An HttpHandler of those two paths alone, for a worker. It takes no argument. */
void monitor_handle(HttpRequest *request, void *arg);
