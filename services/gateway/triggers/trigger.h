/* What a forge's webhook calls for. Reading one is pure, and trusts it with nobody's permission. */
#pragma once

#include "common/base/json.h"
#include "common/wire/wire.h"
#include "services/shared/settings.h"

#define TRIGGER_REQUEST "request" /* a person has written something, or set the label */
#define TRIGGER_CHECKS "checks"   /* of a pull request have failed */
#define TRIGGER_STATUS "status"   /* of a commit has failed, and no pull request is named */
#define TRIGGER_CLOSED "closed"
#define TRIGGER_REOPENED "reopened"
#define TRIGGER_RENAMED "renamed"

typedef struct {
    const char *kind;
    const char *repo; /* as repo_resolve gives it */
    int64_t number;
    bool on_pull;
    bool addressed;      /* to Outboard, by a mention or the label */
    const char *login;   /* as PermissionRequest takes it */
    const char *account; /* GitHub's id for that */
    const char *co_author;
    const char *title; /* of the issue or pull request, as is the next */
    const char *description;
    const char *text;
    const char *batch; /* the same for all the parts of one review */
    bool with_review;  /* its line comments must be asked for */
    const char *commit;
    const char *former_repo;
    const char *occasion; /* if set, the same for all the webhooks that count as one; not stored */
} Trigger;
extern const WireType WIRE_TRIGGER;

typedef struct {
    bool from_gitea;
    const char *event;
    const json_t *payload;
} Webhook;

/* False if it calls for nothing. `*out` borrows from the payload. */
bool trigger_read(const Webhook *webhook, const Settings *settings, Arena *arena, Trigger *out);

/* All of a commit's failed checks and statuses come to this one. */
Trigger trigger_for_checks(const char *repo, int64_t number, const char *commit, Arena *arena);
