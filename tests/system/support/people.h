/*
 * Users other than the admin, and browsers for them. In the JSON that these functions take, single
 * quotes stand for double ones.
 */
#pragma once

#include "tests/system/support/api.h"

typedef struct {
    const char *id;
    const char *key;
} Person;

Person person_new(const char *name, const char *role);
/* `key` is NULL for a stranger, and `body` may be. */
Response api_as(const char *key, const char *method, const char *path, const char *body);
/* A POST that must answer 2xx. Returns a field of the reply. */
const char *post_as(const char *key, const char *path, const char *body, const char *field);

#define EXPECT_STATUS(response, status) expect_status((response), (status), __FILE__, __LINE__)
Response expect_status(Response response, int status, const char *file, int line);

/* Runs the CLI against the stack with a key. It must succeed. */
const char *outboard_as(const char *key, const char *arguments);
/* How many admin actions of a type have been audited, whether or not they are chained yet. */
int audited(const char *type);

/* Zero it, or set `public_url` if the stack was given one: that leads to the stack too. */
typedef struct {
    const char *public_url;
    json_t *cookies; /* by origin, and then by name */
} Browser;

/* One request, with the cookies of that origin, which the reply updates. A path is the stack's. */
Response browser_send(Browser *browser, const char *method, const char *url, Strings headers,
                      const char *body);
/* The same from one of Outboard's own pages. */
Response browser_call(Browser *browser, const char *method, const char *path, const char *body);
/* Follows redirects to the end. */
Response browser_visit(Browser *browser, const char *url);
/* Follows them until one leads to a URL with `part` in it, and returns that. */
const char *browser_visit_until(Browser *browser, const char *url, const char *part);
/* "Cookie: …", as it would send it to the stack. */
const char *browser_cookies(const Browser *browser);
