/* The fields that say on what terms an agent works. Each leaves `*out` alone if it is absent. */
#pragma once

#include "services/gateway/http/call.h"

#define TITLE_MAX_BYTES 500

bool call_model(Call *call, const char **out);
/* `model` may be NULL or empty, where it is not known which will be asked. */
bool call_effort(Call *call, const char *model, const char **out);
bool call_budget(Call *call, Budget *out);
bool call_check(Call *call, const SessionState *session, Check *out);
/* Where it leads is checked when it is called. */
bool call_callback_url(Call *call, const char **out);
