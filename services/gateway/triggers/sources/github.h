/* GitHub's webhooks, and the parts of their format that Gitea has copied. */
#pragma once

#include "services/gateway/triggers/trigger.h"

extern const WebhookReader GITHUB_WEBHOOKS;

typedef struct ForgeEvent ForgeEvent;

typedef struct {
    const char *name;
    const char *action;
    /* Returns false if the event calls for nothing. */
    bool (*read)(const ForgeEvent *event, Trigger *out);
} EventReader;

/* How a forge departs from GitHub. */
typedef struct {
    const char *source;
    const char *url; /* Its repositories are named below this, unless it is NULL. */
    /* Fills in who sent the event. The login has been checked. */
    void (*name_sender)(const ForgeEvent *event, const char *login, Trigger *out);
    const EventReader *own_events; /* A row without a name ends them. It may be NULL. */
} WebhookDialect;

struct ForgeEvent {
    const WebhookDialect *dialect;
    const char *name;
    const json_t *payload;
    const Settings *settings;
    Arena *arena;
};

/* `variable` names the secret in a refusal. */
bool github_check_signature(const Webhook *webhook, const char *secret, const char *variable,
                            Error *err);
bool github_read_webhook(const WebhookDialect *dialect, const Webhook *webhook,
                         const Settings *settings, Arena *arena, Trigger *out, Error *err);
/* Reads a person's `words` on an issue or a pull request. */
bool github_read_request(const ForgeEvent *event, Slice words, Trigger *out);
bool github_has_label(const ForgeEvent *event, const json_t *labels);
