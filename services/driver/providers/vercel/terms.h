/* What the operator's variables ask of every Vercel sandbox. */
#pragma once

#include "common/base/json.h"
#include "services/shared/service.h"

/*
 * The fields that creating a sandbox and updating one share, with the time and the size clamped to
 * the plan. NULL, naming the variable, if one is missing or wrong.
 */
json_t *terms_read(const Settings *settings, Error *err);
