/*
 * An MCP client for tools, in both generations of the protocol: the stateless one, and before that
 * the one that begins with `initialize`. It tries the newer first.
 */
#pragma once

#include "common/base/clock.h"
#include "services/shared/mcp/server.h"
#include "services/shared/mcp/transport.h"

#define MCP_LIST_MS (20 * SECOND_MS)
#define MCP_CALL_MS (10 * MINUTE_MS)

/* What has been agreed with a server. A zeroed one is nothing yet. */
typedef struct {
    const char *version;
    const char *session;
} McpHandshake;

typedef struct {
    HttpClient *http;
    const struct NetGuard *guard;
    const McpServer *server;
    Arena *arena;
    McpHandshake handshake;
} McpClient;

/* What these return, and their errors, are not yet redacted. */

/* Returns all pages as one array. It shakes hands first, unless an earlier handshake holds. */
json_t *mcp_list_tools(McpClient *client, Error *err);
/* Sends the call once, whatever happens. `tool` is from that list. Returns the result. */
json_t *mcp_call_tool(McpClient *client, const json_t *tool, json_t *arguments, Error *err);
