#include "services/scheduler/outbound/mcp.h"

#include "common/io/fault.h"
#include "services/scheduler/store/runs.h"
#include "services/shared/mcp/offer.h"
#include "services/shared/mcp/remote.h"
#include "services/shared/mcp/tools.h"

#include <inttypes.h>

#define TERMS_KEPT_S "86400"
#define RECALL_MS SECOND_MS

static const WireField TERMS_FIELDS[] = {FIELD("version", McpHandshake, version),
                                         FIELD("session", McpHandshake, session)};
const WireType WIRE_MCP_TERMS = WIRE_TYPE(McpHandshake, TERMS_FIELDS);

typedef struct {
    Job *job;
    McpServer *server;
    McpLink *link;
} PendingLink;

static Keyring *keyring_of(const Job *job, Error *err) {
    const Outbound *outbound = job->service;
    return keyring_open(outbound->keys, "ENCRYPTION_KEY", job->envelope.session,
                        job->envelope.sealed, err);
}

static McpHandshake recall_handshake(Job *job, const char *key) {
    const Outbound *outbound = job->service;
    OWNED(redisReply) reply = redis_call(outbound->queue->redis, SLICES(S("GET"), slice_of(key)),
                                         RECALL_MS, IGNORE_ERROR);
    const McpHandshake *handshake = unseal_message(
        &job->arena, outbound->keys, key, redis_slice(reply), &WIRE_MCP_TERMS, IGNORE_ERROR);
    return handshake ? *handshake : (McpHandshake){0};
}

static void remember_handshake(Job *job, const char *key, const McpHandshake *handshake) {
    const Outbound *outbound = job->service;
    Slice sealed = seal(&job->arena, &outbound->keys.items[0], key,
                        wire_encode_in(&job->arena, &WIRE_MCP_TERMS, handshake));
    redis_send(outbound->queue->redis,
               SLICES(S("SET"), slice_of(key), sealed, S("EX"), S(TERMS_KEPT_S)));
}

static void open_link(void *arg) {
    const PendingLink *pending = arg;
    Job *job = pending->job;
    McpLink *link = pending->link;
    const Outbound *outbound = job->service;
    /* A server that has been set again starts afresh. */
    const char *key =
        arena_printf(&job->arena, "outboard:mcp:%s:%s:%" PRId64, job->envelope.session,
                     pending->server->name, pending->server->updated_ms);
    link->client = (McpClient){outbound->http, outbound->guard, pending->server, &job->arena};
    link->client.handshake = recall_handshake(job, key);
    McpStore store = {outbound->database, outbound->keys};
    mcp_link_take_list(link,
                       mcp_remote_list(store, pending->server, &link->client, &link->failure));
    if (link->listed) {
        remember_handshake(job, key, &link->client.handshake);
    }
}

bool mcp_list(Job *job, const void *job_request, void *result, Error *err) {
    const Outbound *outbound = job->service;
    const McpRequest *request = job_request;
    McpOffer *offer = result;
    Arena *arena = &job->arena;
    OWNED(Keyring) keyring = keyring_of(job, err);
    McpServers servers;
    if (!keyring ||
        !mcp_servers_select(outbound->database, outbound->keys, NULL, arena, &servers, err)) {
        return false;
    }
    McpLinks links = {arena_alloc(arena, servers.count * sizeof(McpLink))};
    FiberGroup askers = {0};
    EACH (server, servers) {
        strings_add(arena, &offer->names, server->name);
        if (!text_empty(server->command)) {
            *ARRAY_PUSH(arena, &offer->commands) =
                (McpCommand){server->name, server->command, .tools = server->tools};
            continue;
        }
        PendingLink *pending = arena_alloc(arena, sizeof(PendingLink));
        *pending = (PendingLink){job, server, &links.items[links.count++]};
        pending->link->keyring = keyring;
        group_spawn(&askers, open_link, pending);
    }
    bool asked = group_join(&askers, NO_DEADLINE) && !fiber_cancelled();
    group_stop(&askers);
    if (asked) {
        mcp_offer_make(links, request->read_only, arena, offer);
    }
    EACH (link, links) {
        mcp_link_free(link);
    }
    return asked || fail(err, ERR_CANCELLED, "cancelled");
}

/* Fails as ERR_INTERRUPTED if an earlier attempt may have sent the call. */
static bool check_unsent(const Job *job, __typeof__(mcp_call_claim) *ask, Error *err) {
    bool sent = false;
    if (!ask(((const Outbound *)job->service)->database, &job->envelope, &sent, err)) {
        return false;
    }
    if (sent) {
        return fail(err, ERR_INTERRUPTED,
                    "interrupted: Outboard lost track of this call. " MCP_UNKNOWN_OUTCOME);
    }
    return true;
}

static bool send_call(Job *job, McpLink *link, const McpRequest *request, ToolResult *result,
                      Error *err) {
    if (slice_is(mcp_tool_in(request->tool), MCP_FIND)) {
        return mcp_offer_find(link, request, result, err);
    }
    OWNED(json_t) arguments = json_parse(request->arguments, err);
    const json_t *tool = arguments ? mcp_link_find_tool(link, request, err) : NULL;
    FAULT_POINT("before-effect", job->envelope.kind);
    if (!tool || !job_confirm(job, &(Deadline){0}, err) ||
        !check_unsent(job, mcp_call_claim, err)) {
        return false;
    }
    OWNED(json_t) answer = mcp_call_tool(&link->client, tool, arguments, err);
    FAULT_POINT("after-effect", job->envelope.kind);
    if (!answer) {
        return mcp_link_explain(link, err);
    }
    mcp_link_take_result(link, answer, ((const Outbound *)job->service)->blobs, result);
    return true;
}

bool mcp_call(Job *job, const void *job_request, void *result, Error *err) {
    const Outbound *outbound = job->service;
    const McpRequest *request = job_request;
    const char *name = arena_text(&job->arena, mcp_server_in(request->tool));
    OWNED(Keyring) keyring = keyring_of(job, err);
    McpServers servers;
    if (!keyring || !check_unsent(job, mcp_call_look_up, err) ||
        !mcp_servers_select(outbound->database, outbound->keys, name, &job->arena, &servers, err)) {
        return false;
    }
    if (servers.count == 0 || !text_empty(servers.items->command)) {
        fail(err, ERR_MCP, "there is no MCP server \"%.100s\"", name);
        return mcp_failure_as_result(err, &job->arena, result);
    }
    SCOPED(McpLink) link = {.keyring = keyring};
    open_link(&(PendingLink){job, servers.items, &link});
    return send_call(job, &link, request, result, err) ||
           mcp_failure_as_result(err, &job->arena, result);
}
