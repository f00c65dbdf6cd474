/*
 * What the tests and their gateways say to each other, for tests/clients/replies.ts to check
 * against openapi.yaml. It is a line of JSON for each exchange, in the file that API_TRANSCRIPT
 * names.
 */
#pragma once

#include "tests/system/support/api.h"

/* Does nothing unless that is set, and the request was one for the stack's API. */
void transcript_add(const char *method, const char *url, Strings headers, const char *body,
                    const Response *response);
/* These add events, which are checked against events.yaml: one, or those in the stack's database.
 */
void transcript_add_event(json_t *event);
/* `sessions` is a query for their ids, or NULL for all. */
void transcript_add_logged_events(const char *sessions);
