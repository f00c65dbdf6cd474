/* What `outboard doctor` wants to know about signing in. */
#pragma once

#include "proto/service.h"

void sign_in_check(Settings *settings, CheckReport *report);
