/* Linear's GraphQL API, as the app's own user. */
#pragma once

#include "services/gateway/triggers/connectors/connector.h"

/* Steals `variables`, and returns the reply's `data`. It gets a token whenever it needs one. */
json_t *linear_call(ConnectorCall call, const char *query, json_t *variables);

/* The address of every uploaded file begins with this. */
const char *linear_storage_url(ConnectorCall call);
/* `url` must be such an address, since it is sent the token. */
bool linear_download(ConnectorCall call, const char *url, Slice *out);
