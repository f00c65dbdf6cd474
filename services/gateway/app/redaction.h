/* A session's secrets, for keeping them out of what people send it and read from it. */
#pragma once

#include "services/gateway/http/call.h"
#include "services/gateway/store/store.h"
#include "services/shared/secrets/keyring.h"

/* NULL on failure. It lacks any secret that the gateway has no key for. */
Keyring *session_keyring(const Gateway *gateway, const char *session, Error *err);
/* The same for a session that need not be stored. */
Keyring *state_keyring(const Gateway *gateway, const char *session, const SessionState *state,
                       Error *err);

/*
 * For showing what was stored before its secrets were what they are now. It also has the values
 * that they once had.
 */
Keyring *history_keyring(const Gateway *gateway, const char *session, Error *err);
/* Has it redact a branch's name too, if that was made from one of its values. */
void keyring_redact_branch(Keyring *keyring, const char *branch);
/* Responds with 200 and `body`, which it steals, redacted by the history's keyring. */
bool respond_redacted(Call *call, const char *session, json_t *body);
/* Redacts each of `items` in the same way, as belonging to the session in its place. */
bool redact_sessions(Call *call, StoredSessions sessions, json_t *items);

/* Redacts text that is about to be stored. `typed`, unless NULL, gets keyring_seal_typed's. */
bool call_redact(Call *call, const char *session, Slice *text, Slice *typed);
/* The same for the title and the commands of a session that is about to be made. */
bool call_redact_session(Call *call, SessionState *state, const char **title);
