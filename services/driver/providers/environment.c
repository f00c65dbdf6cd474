#include "services/driver/providers/environment.h"

#include "proto/messages/sandbox_jobs.h"

/* Nobody is typing, so nothing may wait for an editor, a pager or a password. */
const Variable SANDBOX_ENVIRONMENT[] = {
    {"HOME", HOME_PATH},
    {"SHELL", "/bin/bash"},
    {"LANG", "C.UTF-8"},
    {"TERM", "dumb"},
    {"CI", "true"},
    {"NO_COLOR", "1"},
    {"PAGER", "cat"},
    {"GIT_PAGER", "cat"},
    {"EDITOR", "true"},
    {"GIT_EDITOR", "true"},
    {"GIT_TERMINAL_PROMPT", "0"},
    {"PYTHONUNBUFFERED", "1"},
    {"PYTHONDONTWRITEBYTECODE", "1"},
    {NULL},
};
