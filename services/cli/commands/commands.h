/* The commands. Each is a function here and a row in main.c, and runs on a fiber that Ctrl-C
 * cancels. */
#pragma once

#include "services/cli/client.h"
#include "services/cli/options.h"
#include "services/cli/terminal.h"

/* What a command is given. */
typedef struct {
    Options options;
    Settings settings; /* defaults, until invocation_load */
    int exit_code;     /* if the command succeeds */
    bool logged_in;    /* the URL is the saved login's */
} Invocation;

/* Reads the variables of all programs, and the saved login. */
bool invocation_load(Invocation *invocation, Error *err);
/* Does that and opens a client. `*repo` may be NULL; if it is a path, it is resolved. */
bool client_open_for_repo(Client *client, Invocation *invocation, const char **repo, Error *err);
/* Loads them, and takes POSTGRES_URL from a running `up` if it is not set. */
bool invocation_find_database(Invocation *invocation, Error *err);
/* Takes REDIS_URL likewise, once they are loaded. */
bool invocation_find_redis(Invocation *invocation, Error *err);
/* After finding the database: makes a key in the database itself, and prints it. */
bool create_admin_key(Invocation *invocation, Error *err);

/* Loads the variables and opens a client, for a command whose first word is an id. */
bool client_open_for_id(Client *client, Invocation *invocation, Error *err);

/* A failure with this code also exits with USAGE_STATUS. */
#define ERR_USAGE "usage"

typedef bool CliCommand(Invocation *invocation, Error *err);

CliCommand command_send, command_attach, command_ls, command_apply, command_approve;
CliCommand command_answer, command_audit, command_delete, command_replay, command_network;
CliCommand command_up, command_run, command_diff, command_cancel, command_shell, command_preview,
    command_demo, command_doctor, command_status, command_base, command_prebuild, command_eval,
    command_mcp, command_usage, command_secrets, command_migrate, command_keys, command_login,
    command_logout, command_users, command_grants, command_share, command_github, command_bench;
