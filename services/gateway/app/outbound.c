#include "services/gateway/app/outbound.h"

#include "common/http/guard.h"
#include "services/shared/mcp/client.h"

#define LOOK_UP_MS (5 * SECOND_MS)

bool outbound_check_url(const Settings *settings, const char *url, Error *err) {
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

json_t *outbound_list_tools(const Settings *settings, const McpServer *server, Arena *arena,
                            const char **version, Error *err) {
    SCOPED(NetGuard) guard = {0};
    if (!guard_open(&guard, settings->private_destinations, settings->hosts, err)) {
        return NULL;
    }
    OWNED(HttpClient) http = http_client_new();
    McpClient client = {http, &guard, server, arena};
    json_t *tools = mcp_list_tools(&client, err);
    *version = client.terms.version;
    return tools;
}
