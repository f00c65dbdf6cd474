/* The servers of tests/clients/sites.ts. Their certificate is good for *.site.test. */
#pragma once

#include "tests/system/support/api.h"

/* What the files below sites/private want. */
#define SITE_TOKEN "real/token+4e1f0b7c9d2a6358"

typedef struct {
    int secure;
    int plain;
    int greeter;
    int proxy;
    const char *log;
    pid_t pid;
} Sites;
extern Sites sites;

/*
 * Starts them on scratch()/sites. Returns `env` and the variables that let sandboxes reach them,
 * and nothing else: every name leads to loopback, where only these ports are allowed.
 */
Strings sites_start(Strings env);
/* A command, with $SECURE and $PLAIN set to the two servers as api.site.test. Returns its stdout.
 */
const char *sites_exec(const char *session, const char *command);

/* The sum of `count` in the session's events of this type whose data has `part` in its JSON. */
int64_t decisions_counted(const char *session, const char *type, const char *part);
