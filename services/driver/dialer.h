/* Keeps a tunnel to each gateway in the roster. */
#pragma once

#include "services/driver/visit.h"

/* Sets `driver->dialer`, unless there is no OUTBOARD_TUNNEL_KEY. */
bool dialer_start(Driver *driver, const Settings *settings, Error *err);
/* Ends every stream. */
void dialer_stop(Driver *driver);

/* Adds a NAME=value for each of the session's previews, if there are any. It may wait. */
void dialer_add_preview_variables(Driver *driver, const char *session, Strings asked_ports,
                                  Arena *arena, Strings *out);
