/* Lets pages of other origins call the API with a key. Cookies never count for them. */
#pragma once

#include "common/http/server.h"

/*
 * If the request's origin is in `allowed`, a list with commas or spaces, this sets the headers for
 * its response. Returns true if it was a preflight from there, which it has then answered.
 */
bool cors_answer(HttpRequest *request, const char *allowed);
