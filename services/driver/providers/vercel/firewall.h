/* A session's network policy and brokered secrets, as Vercel's network policy. */
#pragma once

#include "services/driver/broker/egress.h"
#include "services/driver/providers/vercel/api.h"

/*
 * `*offline` says that the session is known to have no network. Each secret that cannot be used
 * there becomes an event that says why.
 */
bool vercel_set_firewall(const VercelApi *api, const char *session, bool *offline, Egress *egress,
                         Error *err);
