#include "proto/messages/http_jobs.h"

#define MAX_STARTS 6

static const WireField REQUEST_FIELDS[] = {
    FIELD("read_only", McpRequest, read_only),
    FIELD("tool", McpRequest, tool),
    FIELD("arguments", McpRequest, arguments),
};
static const WireType WIRE_REQUEST = WIRE_TYPE(McpRequest, REQUEST_FIELDS);

static const WireField OMISSION_FIELDS[] = {
    FIELD("server", McpOmission, server),
    FIELD("tool", McpOmission, tool),
    FIELD("reason", McpOmission, reason),
};
static const WireType WIRE_OMISSION = WIRE_TYPE(McpOmission, OMISSION_FIELDS);

static const WireField OFFER_FIELDS[] = {
    FIELD("tools", McpOffer, tools),
    FIELD("readers", McpOffer, readers),
    ARRAY_FIELD("omissions", McpOffer, omissions, WIRE_OMISSION),
};
static const WireType WIRE_OFFER = WIRE_TYPE(McpOffer, OFFER_FIELDS);

const JobType JOB_MCP_LIST = {"mcp.list", HTTP_STREAM, &WIRE_REQUEST, &WIRE_OFFER, MAX_STARTS};
const JobType JOB_MCP_CALL = {"mcp.call", HTTP_STREAM, &WIRE_REQUEST, &WIRE_TOOL_RESULT,
                              MAX_STARTS};
