/* The stand-in Slack of tests/fakes/slack. In its JSON, single quotes stand for double ones. */
#pragma once

#include "tests/system/support/connectors.h"

#define AT_BOT "<@U0BOT> "

/* Starts it with the other stand-ins and the stack. Socket Mode goes through a proxy. */
void slack_up(bool socket_mode);
/* The variables that lead to it. */
Strings slack_env(bool socket_mode);
json_t *slack_control(const char *route, const char *body);

/* `thread` may be NULL. These wait until Outboard has dealt with it, and give its `ts`. */
const char *slack_say(const char *channel, const char *user, const char *thread, const char *text);
/* `more` adds members to the Saying. */
const char *slack_say_with(const char *channel, const char *user, const char *thread,
                           const char *text, const char *more);
/* Returns the delivery's outcome. */
const char *slack_press(const char *channel, const char *user, const char *label);
void slack_connect(Person person, const char *user);

/* The bot's messages in a channel that `user` can see, oldest first. */
json_t *slack_posts(const char *channel, const char *user);
/* What those show, each followed by its buttons as "(LABEL)". */
const char *slack_shown(const char *channel, const char *user);
/* Checks that Slack has refused nothing, and that nobody was called early or mentioned. */
void slack_expect_manners(void);
