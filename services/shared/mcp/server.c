#include "services/shared/mcp/server.h"

#include "common/pg/rows.h"
#include "services/shared/secrets/keyring.h"

#include <string.h>

/* A part of a URL that is shorter is taken for a word. */
#define URL_TOKEN_MIN_BYTES 16

static const WireField FIELDS[] = {
    FIELD("url", McpServer, url, .required = true),
    FIELD("headers", McpServer, headers),
    FIELD("tools", McpServer, tools),
};
const WireType WIRE_MCP_SERVER = WIRE_TYPE(McpServer, FIELDS);

static const char *context_of(const char *name, Arena *arena) {
    return arena_printf(arena, "mcp server %s", name);
}

Slice mcp_server_seal(const McpServer *server, Keys keys, Arena *arena) {
    return seal(arena, &keys.items[0], context_of(server->name, arena),
                wire_encode_in(arena, &WIRE_MCP_SERVER, server));
}

static McpServer read_server(PgRow *row, Keys keys, Arena *arena) {
    const char *name = row_text(row, arena);
    Slice plain;
    Error err;
    const McpServer *opened =
        unseal(arena, keys, context_of(name, arena), pg_next_bytes(row), &plain, &err)
            ? wire_decode(arena, &WIRE_MCP_SERVER, plain, &err)
            : NULL;
    McpServer server = opened ? *opened : (McpServer){.url = ""};
    server.name = name;
    server.fault = opened ? NULL
                          : arena_printf(arena,
                                         "it cannot be opened: %s; add its key to "
                                         "ENCRYPTION_KEY, or set it again",
                                         err.message);
    server.updated_by = row_text(row, arena);
    server.updated_ms = pg_next_time(row);
    return server;
}

bool mcp_servers_select(PgPool *database, Keys keys, const char *name, Arena *arena,
                        McpServers *out, Error *err) {
    static const char SQL[] = "SELECT name, sealed, updated_by, updated_at FROM mcp_servers"
                              " WHERE coalesce(name = $1, true) ORDER BY name";
    OWNED(PGresult) rows = pg_query(database, SQL, PG_PARAMS(pg_text(name)), err);
    *out = (McpServers){0};
    ROW_EACH (row, rows) {
        *ARRAY_PUSH(arena, out) = read_server(&row, keys, arena);
    }
    return rows != NULL;
}

Scrubber *mcp_server_redactor(const McpServer *server) {
    Scrubber *redactor = scrubber_new();
    EACH (header, server->headers) {
        const char *scheme_end = strrchr(*header, ' ');
        Slice value = slice_of(*header);
        slice_split(&value, ':');
        scrubber_add(redactor, slice_trim(value), MCP_MARK);
        scrubber_add(redactor, slice_of(scheme_end ? scheme_end + 1 : ""), MCP_MARK);
    }
    Slice rest = slice_of(server->url);
    rest = slice_skip(rest, slice_find(rest, S("//")) + 2);
    slice_split(&rest, '/');
    while (rest.len) {
        Slice part = slice_head(rest, strcspn(rest.data, "/?&="));
        if (part.len >= URL_TOKEN_MIN_BYTES) {
            scrubber_add(redactor, part, MCP_MARK);
        }
        rest = slice_skip(rest, part.len + 1);
    }
    return redactor;
}
