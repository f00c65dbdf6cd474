/*
 * Calls to Vercel's Sandbox API. A refusal fails with one of these codes:
 *
 *   ERR_NOT_FOUND             404
 *   ERR_CLOSED                410, or 422 while a session stops
 *   ERR_RATE_LIMITED          429: transient, and the call had no effect
 *   ERR_PROVIDER_UNAVAILABLE  5xx or no answer: transient, and it may have had one
 *   ERR_VERCEL                any other
 */
#pragma once

#include "common/http/client.h"
#include "services/driver/clients/envoy_protocol.h"
#include "services/shared/service.h"

#define ERR_RATE_LIMITED "rate_limited"
#define ERR_VERCEL "vercel_error"

#define API_CALL_MS (2 * MINUTE_MS)

typedef struct {
    RemoteApi remote;
    HttpClient *http;
    const Settings *settings;
} VercelApi;

static inline const VercelApi *api_of(const RemoteMachine *machine) {
    return (const VercelApi *)machine->api;
}

/*
 * Tries once. `call.url` is a path and perhaps a query. Returns the reply's object, or an empty
 * one.
 */
json_t *api_try(const VercelApi *api, HttpCall call, Error *err);
/* With retries, so it must be safe to repeat. */
json_t *api_send(const VercelApi *api, HttpCall call, Error *err);
/* Sends JSON, with retries. It steals `body`, which may be NULL. */
json_t *api_call(const VercelApi *api, const char *method, const char *path, json_t *body,
                 Error *err);

/* Whether a failure is worth another try, counted in `*tries`. If so, it has waited for that. */
bool api_retries(int *tries, Error *err);
/* Works as api_retries does, but for as many tries as fit before the deadline. */
bool api_persists(int *tries, Deadline deadline, Error *err);

const char *api_session_path(Arena *arena, const char *session, const char *rest);
