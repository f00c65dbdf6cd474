/* The end of every way of signing in. */
#pragma once

#include "services/gateway/routes/people/people.h"

/* Gives the browser its cookie and sends it on: to `return_path`, if that is one of ours. */
bool sign_in_finish(Call *call, const char *user, const char *method, Slice return_path);
