/* Makes a new session look like any other sandbox: the workspace, the home and the envoy. */
#pragma once

#include "services/driver/providers/vercel/api.h"

/* `checks_tools` makes it fail unless git and rg are there. */
bool vercel_boot(const Api *api, const char *session, Slice envoy, bool checks_tools, Error *err);
