/* What the commands about users, keys, grants and sharing have in common. */
#pragma once

#include "services/cli/commands/commands.h"

/* One of a command's forms, as in `outboard keys revoke ID`. */
typedef struct {
    const char *name;
    size_t word_count; /* after the name */
    bool (*run)(Client *client, const Options *options, const char *const *words, Error *err);
} Subcommand;

/* Runs the one that the first word names, with a client. `usage` lists them. */
bool subcommand_run(Invocation *invocation, const Subcommand *table, size_t count,
                    const char *usage, Error *err);

/* Sends `body`, which it steals and which may be NULL, to `path` followed by the escaped `id`. */
json_t *client_at(Client *client, const char *method, const char *path, const char *id,
                  json_t *body, Error *err);
/* Calls `visit` with each item of the list `name`, page after page; or prints it as JSON. */
bool client_each(Client *client, const char *path, const char *name,
                 void (*visit)(const json_t *item), Error *err);

/* Sets `expires_in_s` in `request`, if --expires was given. */
bool add_expiry(json_t *request, const Options *options, Error *err);
/* Makes a local path absolute, as the gateway wants it. */
const char *repo_as_sent(Slice typed, Arena *arena);
