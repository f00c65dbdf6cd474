/* A session's secrets, for keeping them out of what people send it and read from it. */
#pragma once

#include "proto/keyring.h"
#include "services/gateway/routes/call.h"

/* NULL on failure. It lacks any secret that the gateway has no key for. */
Keyring *session_keyring(const Gateway *gateway, const char *session, Error *err);
/* The same for a session that need not be stored. */
Keyring *state_keyring(const Gateway *gateway, const char *session, const SessionState *state,
                       Error *err);

/* Redacts text that is about to be stored. `typed`, unless NULL, gets keyring_seal_typed's. */
bool call_redact(Call *call, const char *session, Slice *text, Slice *typed);
/* The same for the title and the commands of a session that is about to be made. */
bool call_redact_session(Call *call, SessionState *state, const char **title);
