#include "proto/messages/scheduler_jobs.h"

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

/* It may wait through many a restart of its scheduler, and can hardly be the cause of one. */
#define PLACEMENT_MAX_STARTS 100

static const WireField PLACE_FIELDS[] = {
    FIELD("asked_ms", PlaceRequest, asked_ms),
};
static const WireType WIRE_PLACE = WIRE_TYPE(PlaceRequest, PLACE_FIELDS);

static const WireField PLACED_FIELDS[] = {
    FIELD("driver", PlaceResult, driver, .required = true),
    FIELD("provider", PlaceResult, provider),
    FIELD("templates_exist", PlaceResult, templates_exist),
};
static const WireType WIRE_PLACED = WIRE_TYPE(PlaceResult, PLACED_FIELDS);

const JobType JOB_SANDBOX_PLACE = {"sandbox.place", PLACEMENT_STREAM, &WIRE_PLACE, &WIRE_PLACED,
                                   PLACEMENT_MAX_STARTS};

static const WireField FIND_FIELDS[] = {
    FIELD("provider", FindRequest, provider),   FIELD("image", FindRequest, image),
    FIELD("repo", FindRequest, repo),           FIELD("setup", FindRequest, setup),
    FIELD("automatic", FindRequest, automatic), FIELD("on_default", FindRequest, on_default),
};
static const WireType FIND = WIRE_TYPE(FindRequest, FIND_FIELDS);

const JobType JOB_TEMPLATE_FIND = {"template.find", PLACEMENT_STREAM, &FIND, &WIRE_TEMPLATE,
                                   PLACEMENT_MAX_STARTS};
