/* The gateway's dealings with URLs that users give, under common/http/guard.h. */
#pragma once

#include "common/base/json.h"
#include "services/shared/mcp/server.h"
#include "services/shared/settings.h"

/* Refuses a private address. Each use checks again, so a name that does not resolve will do. */
bool outbound_check_url(const Settings *settings, const char *url, Error *err);
/* Asks an MCP server for its tools. Neither they nor a failure are redacted. */
json_t *outbound_list_tools(const Settings *settings, const McpServer *server, Arena *arena,
                            const char **version, Error *err);
