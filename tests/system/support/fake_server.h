/* What the wrappers of both stand-ins share. */
#pragma once

#include "tests/system/support/api.h"

/* Starts tests/fakes/dist/NAME.js, and returns its URL. */
const char *fake_start(const char *name, Strings args);
/* Calls a control route: a POST of `body`, or a GET if that is NULL. */
json_t *fake_control(const char *url, const char *route, const char *body);
/* JSON from text in which single quotes stand for double ones. */
const char *requote(const char *text);
