/* An MCP server as an admin has set it. It is stored sealed, and opens only under its name. */
#pragma once

#include "common/crypto/scrub.h"
#include "common/pg/pool.h"
#include "common/wire/wire.h"
#include "services/shared/secrets/keys.h"

#define MCP_SERVERS_MAX 16
#define MCP_NAME_MAX_BYTES 24
/* The context of a row's `sealed`, in SQL. */
#define MCP_CONTEXT_SQL "'mcp server ' || name"

typedef struct {
    const char *name;
    const char *url;
    Strings headers; /* Each is "Name: value". */
    Strings tools;   /* Tools that match these patterns are offered, or all if there are none. */
    /* The rest is not sealed. */
    const char *fault; /* It is NULL unless the server's record could not be opened. */
    const char *updated_by;
    int64_t updated_ms;
} McpServer;
extern const WireType WIRE_MCP_SERVER;
typedef ARRAY(McpServer) McpServers;

Slice mcp_server_seal(const McpServer *server, Keys keys, Arena *arena);
/* Lists them in order of name. A NULL `name` selects all. */
bool mcp_servers_select(PgPool *database, Keys keys, const char *name, Arena *arena,
                        McpServers *out, Error *err);

/* Knows its headers' values, and whatever in its URL may be a token. */
Scrubber *mcp_server_redactor(const McpServer *server);
