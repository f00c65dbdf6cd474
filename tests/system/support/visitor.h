/* Uses previews and terminals as a browser would, with the programs in tests/clients. */
#pragma once

#include "tests/system/support/api.h"

/* "Authorization: Bearer …", with the admin key. */
const char *key_header(void);
/* "Host: …", for that preview. */
const char *preview_host(const char *session, int port);
/* A GET to a preview, with the admin key. */
Response preview_get(const char *session, int port, const char *path);
/* Follows a new link, and returns "Cookie: …". */
const char *preview_cookie(const char *session, int port);

/* A curl command line for a path of the stack, with the admin key. */
const char *curl_to(const char *path);
void upload(const char *session, const char *local_path, const char *path);
/* Returns the background process's id. */
const char *process_begin(const char *session, const char *command);
/* Starts tests/clients/app.ts in the sandbox, and waits until it answers. */
void app_start(const char *session, int port, const char *host);

Background *visitor_start(const char *scene, const char *url, Strings headers);
/* It must play its scene to the end. */
void visitor_finish(Background *visitor);
