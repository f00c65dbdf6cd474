/* Reads where a secret may go, and how it is delivered. */
#pragma once

#include "services/gateway/app/fields.h"
#include "services/shared/secrets/keyring.h"

/* Fills in all but the name and the value. */
bool secret_rules_read(Fields fields, Secret *out);
