/* Changes to MCP servers, each audited as it is made. services/shared/mcp/server.h reads them. */
#pragma once

#include "services/gateway/store/rows.h"
#include "services/shared/mcp/server.h"

/* `shown` is what the log says of it, in JSON. Fails as ERR_CONFLICT if there are too many. */
bool mcp_server_put(PgPool *database, const McpServer *server, Slice sealed, const char *shown,
                    Error *err);
bool mcp_server_delete(PgPool *database, const char *name, const char *by, Error *err);
