/* A stack that hears the stand-in GitHub's webhooks, and what people do there. */
#pragma once

#include "tests/system/support/fake_github.h"
#include "tests/system/support/fake_model.h"
#include "tests/system/support/people.h"
#include "tests/system/support/webhooks.h"

#define VALUE "hunter2-real-value"        /* The secret TOKEN has this value. */
#define PASTED "tok_a8Kd02LmQz7Xc4Vb9Nw1" /* This key is no stored secret. */
#define WRITER "'sender.login': 'writer', 'sender.id': 7"
#define ON_PULL(number) "'issue.pull_request': {}, 'issue.number': " #number

/* Starts the stand-ins and the stack. REPO has the people `writer` and `reader`. */
void forge_up(GithubLogin login, Strings more);

/* These send a webhook, with `set` changed in GitHub's example, and say whether it was stored. */
bool deliver_as(const char *id, const char *event, const char *action, const char *set);
bool deliver(const char *event, const char *action, const char *set);
/* Sends one that must be stored, and waits for its outcome. */
const char *outcome_of(const char *event, const char *action, const char *set);
/* What to set for a check that has failed on pull request 1. */
const char *failure_of(const char *event, const char *commit);

json_t *pull_at(size_t number);
/* Waits for the last edit of the last of `count` comments, and returns that. */
const char *final_comment(size_t count);

void agent_will(const char *command);
/* Takes a turn in which the agent makes one call, and returns that call's result. */
const char *tool_result_of(const char *session, const char *tool, const char *arguments);
