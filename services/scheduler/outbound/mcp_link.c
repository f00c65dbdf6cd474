#include "services/scheduler/outbound/mcp_link.h"

#include <inttypes.h>

#define TERMS_KEPT_S "86400"
#define RECALL_MS SECOND_MS

static const WireField TERMS_FIELDS[] = {FIELD("version", McpHandshake, version),
                                         FIELD("session", McpHandshake, session)};
const WireType WIRE_MCP_TERMS = WIRE_TYPE(McpHandshake, TERMS_FIELDS);

void mcp_link_free(McpLink *link) {
    scrubber_free(link->redactor);
    json_decref(link->listed);
    json_decref(link->tools);
}

Keyring *mcp_job_keyring(const Job *job, Error *err) {
    const Outbound *outbound = job->service;
    return keyring_open(outbound->keys, "ENCRYPTION_KEY", job->envelope.session,
                        job->envelope.sealed, err);
}

Slice mcp_link_redact(const McpLink *link, Slice text) {
    Arena *arena = &link->job->arena;
    return arena_copy(arena,
                      scrub(link->keyring->redactor, arena, scrub(link->redactor, arena, text)));
}

/* A server that has been set again starts afresh. */
static const char *key_of(const McpLink *link) {
    return arena_printf(&link->job->arena, "outboard:mcp:%s:%s:%" PRId64,
                        link->job->envelope.session, link->server->name, link->server->updated_ms);
}

static McpHandshake recall_handshake(const McpLink *link) {
    const Outbound *outbound = link->job->service;
    Arena *arena = &link->job->arena;
    const char *key = key_of(link);
    OWNED(redisReply) reply = redis_call(outbound->queue->redis, SLICES(S("GET"), slice_of(key)),
                                         RECALL_MS, IGNORE_ERROR);
    Slice plain;
    const McpHandshake *handshake =
        reply && unseal(arena, outbound->keys, key, redis_slice(reply), &plain, IGNORE_ERROR)
            ? wire_decode(arena, &WIRE_MCP_TERMS, plain, IGNORE_ERROR)
            : NULL;
    return handshake ? *handshake : (McpHandshake){0};
}

static void remember_handshake(const McpLink *link) {
    const Outbound *outbound = link->job->service;
    Arena *arena = &link->job->arena;
    const char *key = key_of(link);
    Slice sealed = seal(arena, &outbound->keys.items[0], key,
                        wire_encode_in(arena, &WIRE_MCP_TERMS, &link->client.handshake));
    redis_send(outbound->queue->redis,
               SLICES(S("SET"), slice_of(key), sealed, S("EX"), S(TERMS_KEPT_S)));
}

void mcp_link_open(void *arg) {
    McpLink *link = arg;
    const Outbound *outbound = link->job->service;
    Arena *arena = &link->job->arena;
    if (link->server->fault) {
        fail(&link->failure, ERR_SECRETS_UNREADABLE, "%s", link->server->fault);
        return;
    }
    link->redactor = mcp_server_redactor(link->server);
    link->client =
        (McpClient){outbound->http, outbound->guard, link->server, arena, recall_handshake(link)};
    link->listed = mcp_list_tools(&link->client, &link->failure);
    if (link->listed) {
        remember_handshake(link);
        Slice text = scrub_json(link->redactor, arena, json_dump_in(arena, link->listed));
        link->tools = json_parse(scrub_json(link->keyring->redactor, arena, text), &link->failure);
    } else {
        fail(&link->failure, link->failure.code, "%s",
             mcp_link_redact(link, slice_of(link->failure.message)).data);
    }
}
