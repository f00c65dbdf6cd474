/*
 * The whole system on one host, as children of this process. Its data folder holds:
 *
 *   secrets/          keys and passwords, made at the first start
 *   postgres/         the private database
 *   blobs/  driver/  github/
 *   log/              what the stores print, and the services too if the stack is quiet
 *   run/              process ids, metrics.json, and the lock that keeps a second stack out
 *   client.env        how to reach it, while it is up
 */
#pragma once

#include "services/cli/stack/supervisor.h"

#include <jansson.h>

/* Another stack has the data folder. */
#define ERR_STACK_RUNNING "already_running"

typedef struct {
    const char *listen;
    int64_t schedulers;
    int64_t drivers;
    bool quiet;
} StackOptions;

/* Returns once everything is ready. `settings` are those of all programs, and are borrowed. */
Stack *stack_start(const Settings *settings, const StackOptions *options, Error *err);
/* Stops the services, their sandboxes and then the stores. */
void stack_stop(Stack *stack);
DEFINE_OWNED(Stack, stack_stop)

typedef struct {
    const char *url;
    const char *token;
    const char *postgres_url;
    const char *redis_url;
} ClientEnv;

bool client_env_write(const char *data_dir, ClientEnv env, Error *err);
/* A value from the data folder's client.env, or "". */
const char *client_env_get(const char *data_dir, const char *name, Arena *arena);

/* A service's environment: its own variables out of ours, and nothing of the others'. */
Strings service_environment(Program program, Strings overrides, Arena *arena);
