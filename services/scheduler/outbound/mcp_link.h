/* One job's dealings with one MCP server. */
#pragma once

#include "services/scheduler/outbound/outbound.h"
#include "services/shared/mcp/client.h"
#include "services/shared/secrets/keyring.h"

/* Set the first three, and zero the rest. */
typedef struct {
    Job *job;
    const Keyring *keyring;
    const McpServer *server;
    McpClient client;
    Scrubber *redactor;
    json_t *listed; /* These are its tools as it knows them, by which they are chosen and called. */
    json_t *tools;  /* These are the same, redacted, or NULL if they could not be listed. */
    Error failure;  /* This says why they could not be. */
} McpLink;

/* How McpHandshake are kept in Redis between calls. */
extern const WireType WIRE_MCP_TERMS;

void mcp_link_free(McpLink *link);
DEFINE_SCOPED(McpLink, mcp_link_free)

/*
 * Lists the tools of `arg`, which is an McpLink. A session of Outboard's keeps its session with
 * the server, which is remembered in Redis, sealed.
 */
void mcp_link_open(void *arg);
/* Takes out the server's credentials and the session's secrets. */
Slice mcp_link_redact(const McpLink *link, Slice text);

Keyring *mcp_job_keyring(const Job *job, Error *err);
