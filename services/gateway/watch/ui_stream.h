/* One run of the agent, as the AI SDK's UI message stream. */
#pragma once

#include "services/gateway/watch/hub.h"

/* It must be shown the log from the run's first event on. The message has the run's id. */
StreamFormat *ui_stream_new(const char *session, const char *run);
