/* What the tests of all connectors share. */
#pragma once

#include "tests/system/support/forge.h"

/* This is a picture in base64. */
#define PNG                                                                              \
    "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mNk+M9QDwADhgGAWjR9awAAAA" \
    "BJRU5ErkJggg=="

/* Makes a member who may push to REPO. */
Person member_new(const char *name);
/* Returns the message by which the person proves an account at that source. */
const char *connection_message(Person person, const char *source);
/* Waits until all deliveries have been worked, and all that is owed has been posted. */
void reports_await(void);
/* Brings on the next look at the runs under way, and waits for it. */
void reports_hurry(void);
/* These wait until the last delivery's turn waits for a person, or has ended, and is reported. */
const char *turn_await_question(void);
json_t *turn_await_end(const char *run);
/* The run that the last delivery began, once that has been worked. */
const char *turn_begun(void);
