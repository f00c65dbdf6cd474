/* Reading and checking what a request says of a secret. */
#pragma once

#include "services/gateway/http/call.h"
#include "services/shared/secrets/keyring.h"

#define SECRET_MAX_BYTES (32 * KIB)

/* All but the name and the value. */
bool call_secret_rules(Call *call, Secret *out);
/* Whether a secret with these rules can have its name and its value. */
bool secret_check_name(const char *name, Error *err);
bool secret_check_value(const Secret *secret, Error *err);
