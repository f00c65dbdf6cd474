/* Calls to GitHub's REST API. */
#pragma once

#include "services/github/forges/forge.h"

#define ERR_GITHUB "github_error"

typedef struct {
    int status;
    json_t *body; /* NULL unless it is JSON */
} ApiReply;

void api_reply_free(ApiReply *reply);
DEFINE_SCOPED(ApiReply, api_reply_free)

/*
 * GETs `path`, or POSTs `body`, which it steals. Fails on any status but 2xx, leaving the reply
 * for the caller to look into. Rate limits and server errors are transient.
 */
bool api_call(Forges *forges, const char *bearer, const char *path, json_t *body, ApiReply *reply,
              Error *err);
bool api_send(Forges *forges, const char *bearer, const char *method, const char *path,
              json_t *body, ApiReply *reply, Error *err);
