/* The routes of MCP servers. None returns a header's value, or more of a URL than its origin. */
#include "common/http/guard.h"
#include "services/gateway/routes/handlers.h"
#include "services/gateway/store/secrets.h"
#include "services/shared/mcp/client.h"
#include "services/shared/mcp/tools.h"

#include <string.h>

#define URL_MAX_BYTES (2 * KIB)
#define HEADERS_MAX 16
#define HEADER_MAX_BYTES (8 * KIB)
#define PATTERNS_MAX 100
#define PATTERN_MAX_BYTES 128

#define LOOK_UP_MS (5 * SECOND_MS)

/* Refuses a private address. Each use checks again, so a name that does not resolve will do. */
static bool check_destination(const Settings *settings, const char *url, Error *err) {
    SCOPED(Arena) arena = {0};
    SCOPED(NetGuard) guard = {0};
    UrlParts parts;
    if (!url_parse(url, &arena, &parts, err) ||
        !guard_open(&guard, settings->private_destinations, settings->hosts, err)) {
        return false;
    }
    return guard_find_route(&guard, parts.address, !parts.tls, deadline_in(LOOK_UP_MS), &arena,
                            &(NetRoute){0}, err) ||
           !error_is(err, ERR_PRIVATE_ADDRESS);
}

/* Neither the tools nor a failure are redacted. */
static json_t *ask_for_tools(const Settings *settings, const McpServer *server, Arena *arena,
                             const char **version, Error *err) {
    SCOPED(NetGuard) guard = {0};
    if (!guard_open(&guard, settings->private_destinations, settings->hosts, err)) {
        return NULL;
    }
    OWNED(HttpClient) http = http_client_new();
    McpClient client = {http, &guard, server, arena};
    json_t *tools = mcp_list_tools(&client, err);
    *version = client.handshake.version;
    return tools;
}

static json_t *server_json(const McpServer *server, Arena *arena) {
    json_t *headers = json_array();
    EACH (header, server->headers) {
        json_array_append_new(headers, json_stringn(*header, strcspn(*header, ":")));
    }
    UrlParts url;
    const char *origin = url_parse(server->url, arena, &url, IGNORE_ERROR)
                             ? arena_printf(arena, "http%s://%s", url.tls ? "s" : "", url.authority)
                             : NULL;
    JsonMember members[] = {
        {"name", json_string(server->name)},
        {"origin", json_text_or_null(origin)},
        {"headers", headers},
        {"tools", strings_json(server->tools)},
        {"fault", json_text_or_null(server->fault)},
        {"updated_by", json_string(server->updated_by)},
        {"updated_at", json_time(server->updated_ms)},
    };
    return JSON_FROM(members);
}

static bool check_name(Call *call) {
    Slice name = slice_of(call->id);
    bool lower = strspn(call->id, "abcdefghijklmnopqrstuvwxyz0123456789-") == name.len;
    if (!lower || name.len > MCP_NAME_MAX_BYTES) {
        return refuse(call->ctx, "name", "must be up to %d lower-case letters, digits or hyphens",
                      MCP_NAME_MAX_BYTES);
    }
    return true;
}

static bool read_url(Call *call, const char **out) {
    if (!field_string(call->body, "url", true, URL_MAX_BYTES, out)) {
        return false;
    }
    *out = arena_text(call->arena, slice_trim(slice_of(*out)));
    if (url_without_login(*out, call->arena) != *out) {
        return refuse(call->ctx, "url",
                      "must have no user or password; send an Authorization header");
    }
    if (!check_destination(call->gateway->settings, *out, call->err)) {
        return blame(call->ctx, "url");
    }
    return true;
}

static bool is_header(Slice name, Slice value) {
    bool valid = name.len && value.len && name.len + value.len <= HEADER_MAX_BYTES &&
                 slice_is_word(name, "-_") && !slice_is_any_case(slice_head(name, 4), "mcp-");
    EACH (own, STRINGS("Host", "Accept", "Content-Type", "Content-Length", "Transfer-Encoding")) {
        valid &= !slice_is_any_case(name, *own);
    }
    for (size_t i = 0; i < value.len; i++) {
        valid &= value.data[i] >= ' ' && value.data[i] <= '~';
    }
    return valid;
}

static bool read_headers(Call *call, Strings *out) {
    json_t *given = field_at(call->body, "headers");
    bool valid = (!given || json_is_object(given)) && json_object_size(given) <= HEADERS_MAX;
    JSON_EACH_MEMBER (name, typed, given) {
        Slice value = slice_trim(json_slice_at(typed, ""));
        valid &= is_header(slice_of(name), value);
        strings_add(call->arena, out,
                    arena_printf(call->arena, "%s: %.*s", name, SLICE_ARG(value)));
    }
    if (!valid) {
        return refuse(
            call->ctx, "headers",
            "must be an object of up to %d headers, each one line of ASCII, and none that HTTP "
            "or MCP sets itself",
            HEADERS_MAX);
    }
    return true;
}

static bool read_patterns(Call *call, Strings *out) {
    const json_t *given = field_at(call->body, "tools");
    bool valid = (!given || json_array_size(given)) && json_array_size(given) <= PATTERNS_MAX;
    for (size_t i = 0; valid && i < json_array_size(given); i++) {
        Slice pattern = slice_trim(json_slice_at(json_array_get(given, i), ""));
        valid =
            pattern.len && pattern.len <= PATTERN_MAX_BYTES && !slice_contains(pattern, S("\0"));
        strings_add(call->arena, out, arena_text(call->arena, pattern));
    }
    if (!valid) {
        return refuse(call->ctx, "tools", "must be a list of 1 to %d names, which may have *",
                      PATTERNS_MAX);
    }
    return true;
}

bool put_mcp_server(Call *call) {
    const Gateway *gateway = call->gateway;
    McpServer server = {call->id, .updated_by = call->caller->user, .updated_ms = clock_now_ms()};
    if (!gateway->keys.count) {
        return fail_status(call, 501, "not_configured",
                           "MCP servers need ENCRYPTION_KEY on the gateway, as on the schedulers");
    }
    if (!check_name(call) || !read_headers(call, &server.headers) ||
        !read_patterns(call, &server.tools) || !read_url(call, &server.url)) {
        return false;
    }
    OWNED(json_t) shown = server_json(&server, call->arena);
    return mcp_server_put(call->db, &server, mcp_server_seal(&server, gateway->keys, call->arena),
                          json_dump_in(call->arena, shown).data) &&
           respond_json(call, 200, STEAL(shown));
}

static bool select_servers(Call *call, const char *name, McpServers *out) {
    return mcp_servers_select(call->db.pool, call->gateway->keys, name, call->arena, out,
                              call->err);
}

bool get_mcp_servers(Call *call) {
    McpServers servers;
    if (!select_servers(call, NULL, &servers)) {
        return false;
    }
    json_t *items = json_array();
    EACH (server, servers) {
        json_array_append_new(items, server_json(server, call->arena));
    }
    return respond_list(call, "mcp_servers", items);
}

bool delete_mcp_server(Call *call) {
    return mcp_server_delete(call->db, call->id, call->caller->user) &&
           respond_deleted(call, "name", call->id);
}

static json_t *tools_json(const McpServer *server, const json_t *tools, Arena *arena) {
    json_t *items = json_array();
    JSON_EACH (tool, tools) {
        Error why = {.message = "it is not among the server's `tools`"};
        OWNED(json_t) described =
            mcp_tool_is_offered(server, tool) ? mcp_tool_describe(server, tool, &why) : NULL;
        JsonMember members[] = {
            {"name", json_string(mcp_tool_name(server, tool, arena))},
            {"description", json_text(json_slice_at(tool, "description"))},
            {"read_only", json_boolean(mcp_tool_only_reads(tool))},
            {"skipped", json_text_or_null(described ? NULL : why.message)},
        };
        json_array_append_new(items, JSON_FROM(members));
    }
    return items;
}

bool get_mcp_tools(Call *call) {
    McpServers servers;
    if (!select_servers(call, call->id, &servers)) {
        return false;
    }
    if (!servers.count) {
        return fail(call->err, ERR_NOT_FOUND, "there is no such MCP server");
    }
    OWNED(Scrubber) redactor = mcp_server_redactor(servers.items);
    const char *version = NULL;
    const char *fault = servers.items->fault;
    OWNED(json_t) tools = fault ? NULL
                                : ask_for_tools(call->gateway->settings, servers.items, call->arena,
                                                &version, call->err);
    if (!tools) {
        return fail_status(call, 502, ERR_MCP, "the MCP server %s cannot be used: %s", call->id,
                           fault ? fault
                                 : scrub(redactor, call->arena, slice_of(call->err->message)).data);
    }
    OWNED(json_t) listing = json_pack("{ss so}", "protocol_version", version, "tools",
                                      tools_json(servers.items, tools, call->arena));
    http_respond(call->http, 200, "application/json",
                 scrub_json(redactor, call->arena, json_dump_in(call->arena, listing)));
    return true;
}
