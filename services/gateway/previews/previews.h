/* Requests to a preview's origin. They never reach the API, and the API's never reach a sandbox. */
#pragma once

#include "proto/api/preview.h"
#include "services/gateway/core/gateway.h"

/*
 * What lets a browser into one preview: a token in a link, which it trades for one in a cookie.
 * Both are signed rather than stored, so any gateway honours them, and both name the API key that
 * asked for the link, so that revoking it ends them.
 */
#define PREVIEW_ENTER_PATH "/.outboard/enter"

#define TOKEN_LINK "link"
#define TOKEN_COOKIE "cookie"
#define TOKEN_LINK_MS (5 * MINUTE_MS)
#define TOKEN_COOKIE_MS (12 * HOUR_MS)

typedef struct {
    const char *purpose;
    PreviewName preview;
    const char *key_id;
    int64_t expires_ms;
} PreviewToken;

const char *preview_token_sign(const Digest *key, const PreviewToken *claims, Arena *arena);
/* Set `purpose` and `preview`. Fills in the rest, if the token is good for them at that time. */
bool preview_token_verify(const Digest *key, Slice token, int64_t now_ms, Arena *arena,
                          PreviewToken *claims);

/* Responds, and returns true, if the request's host is a preview's. */
bool previews_handle(Gateway *gateway, HttpRequest *request);
