/*
 * The stand-in GitLab of tests/fakes/gitlab. In the JSON that these functions take, single quotes
 * stand for double ones.
 */
#pragma once

#include "tests/system/support/people.h"

#define PROJECT "acme/team/app"
#define PROJECT_PATH "/projects/acme%2Fteam%2Fapp"

/*
 * Starts it, holding PROJECT, and returns its URL. The default branch `trunk` has a file `lines`.
 * The group acme has `owner`, who is an admin too, the Maintainer `writer`, the Developer
 * `outboard` and the Reporter `reader`. A clone that `writer` pushes from is scratch()/clone.
 */
const char *gitlab_start(void);
/*
 * Starts the model's stand-in and a stack, with the variables that `outboard gitlab setup` writes
 * for acme, and then `more`. The application for signing in is left out unless `signs_in`.
 */
void gitlab_stack_up(bool signs_in, Strings more);
/* Runs `outboard gitlab setup` for the stack's future URL, as `who`. Returns all that it printed.
 */
const char *gitlab_setup(const char *who, const char *variables, const char *arguments);
/* Makes a member who has connected the account `writer`. */
Person gitlab_connect_writer(void);

/* Calls its API as somebody. It must answer 2xx. */
json_t *gitlab(const char *who, const char *method, const char *path, const char *body);
/* POSTs to one of the routes in tests/fakes/gitlab/main.ts. */
json_t *gitlab_control(const char *route, const char *body);
/* A member of its State, once it has sent all its webhooks. */
json_t *gitlab_state(const char *name);
/* A project's URL for git, with the token of `writer`. */
const char *gitlab_git_url(const char *project);
