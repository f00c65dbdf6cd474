/* The jobs that call a URL which a user has chosen. Any scheduler works them. */
#pragma once

#include "proto/messages/sandbox_jobs.h"

#define HTTP_STREAM "outboard:jobs:http"

/* These jobs list and call MCP servers' tools. What they return is redacted. */
#define MCP_OFFERED_MAX 100
#define MCP_OFFER_MAX_BYTES (256 * KIB)
/* More than a model is shown; the rest goes to a file in the sandbox. */
#define MCP_OUTPUT_MAX_BYTES (512 * KIB)

typedef struct {
    bool read_only;   /* Only tools that say they change nothing will do. */
    const char *tool; /* A call names the tool as the model knows it. */
    Slice arguments;
} McpRequest;

extern const JobType JOB_MCP_LIST;
typedef struct {
    const char *server;
    const char *tool; /* It is empty if all of the server's tools are left out. */
    const char *reason;
} McpOmission;
typedef struct {
    Slice tools;     /* They are in the form that TOPIC_TOOLS describes. */
    Strings readers; /* These are the names of the tools that change nothing. */
    ARRAY(McpOmission) omissions;
} McpOffer;

/* Its result is a ToolResult. It is sent at most once; a later attempt says `interrupted`. */
extern const JobType JOB_MCP_CALL;
