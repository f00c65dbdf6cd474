#include "services/gateway/store/mcp.h"

bool mcp_server_put(PgPool *database, const McpServer *server, Slice sealed, const char *shown,
                    Error *err) {
    static const char SQL[] =
        "INSERT INTO mcp_servers (name, sealed, updated_by) SELECT $1, $2, $3"
        " WHERE (SELECT count(*) FROM mcp_servers WHERE name <> $1) < $5"
        " ON CONFLICT (name) DO UPDATE SET sealed = $2, updated_by = $3, updated_at = now()"
        " RETURNING audit('mcp_server.set', $3, $4::jsonb - 'updated_by' - 'updated_at' - 'fault')";
    return row_changed(
        database, SQL,
        PG_PARAMS(pg_text(server->name), pg_bytes(sealed), pg_text(server->updated_by),
                  pg_text(shown), pg_int(MCP_SERVERS_MAX)),
        ERR_CONFLICT, "there are as many MCP servers as there may be; delete one", err);
}

bool mcp_server_delete(PgPool *database, const char *name, const char *by, Error *err) {
    return row_changed(
        database,
        "DELETE FROM mcp_servers WHERE name = $1"
        " RETURNING audit('mcp_server.deleted', $2, jsonb_build_object('name', name))",
        PG_PARAMS(pg_text(name), pg_text(by)), ERR_NOT_FOUND, "there is no such MCP server", err);
}
