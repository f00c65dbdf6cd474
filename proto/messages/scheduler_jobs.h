/* The jobs that schedulers work, other than model calls. */
#pragma once

#include "common/queue/job.h"
#include "proto/messages/sandbox_jobs.h"
#include "proto/session/templates.h"

/* The jobs on this stream call a URL that a user has chosen. */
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

/* The steps that say where a sandbox goes, and what it starts from. Schedulers work them. */

#define PLACEMENT_STREAM "outboard:jobs:placement"

/* Waits until the session's reservation has been granted. */
extern const JobType JOB_SANDBOX_PLACE;
typedef struct {
    int64_t asked_ms; /* It is the same as in the reservation. */
} PlaceRequest;
typedef struct {
    const char *driver;
    const char *provider;
    bool templates_exist; /* If none does, there is no need to look for one. */
} PlaceResult;

extern const JobType JOB_TEMPLATE_FIND; /* Its result is a Template. */
typedef struct {
    const char *provider;
    const char *image; /* This is NAME or NAME@VERSION, or empty for the default. */
    const char *repo;  /* It is empty if a prebuild is not wanted. */
    const char *setup;
    bool automatic;  /* A prebuild is to be built, if there is a set-up and nobody has said no. */
    bool on_default; /* A new prebuild would have this very set-up. */
} FindRequest;
