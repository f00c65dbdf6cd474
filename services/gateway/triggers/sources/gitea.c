#include "services/gateway/triggers/sources/gitea.h"

#include "services/gateway/triggers/sources/github.h"
#include "services/shared/github_app.h"

#include <inttypes.h>

/* Gitea does not say which label has changed, so having ours counts once. */
static bool on_labels_changed(const ForgeEvent *event, Trigger *out) {
    const json_t *issue = json_at(event->payload, "issue");
    out->addressed = github_has_label(event, json_at(issue, "labels")) &&
                     !text_equal(json_text_at(issue, "state"), "closed");
    out->occasion =
        arena_printf(event->arena, "%s#%" PRId64, out->repo, json_int_at(issue, "number"));
    return out->addressed && github_read_request(event, S(""), out);
}

/* The webhook lacks the review's line comments. */
static bool on_review(const ForgeEvent *event, Trigger *out) {
    out->with_review = true;
    return github_read_request(event, json_slice_at(event->payload, "review.content"), out);
}

static const EventReader EVENTS[] = {
    {"issues", "label_updated", on_labels_changed},
    {"pull_request_approved", "reviewed", on_review},
    {"pull_request_rejected", "reviewed", on_review},
    {"pull_request_comment", "reviewed", on_review},
    {0},
};

static const char *missing_setting(const Settings *settings) {
    if (!*settings->forges[FORGE_GITEA].url) {
        return "GITEA_URL";
    }
    return *settings->gitea_webhook_secret ? NULL : "GITEA_WEBHOOK_SECRET";
}

static bool verify(const Webhook *webhook, const Settings *settings, Error *err) {
    return github_check_signature(webhook, settings->gitea_webhook_secret, "GITEA_WEBHOOK_SECRET",
                                  err);
}

static void name_sender(const ForgeEvent *event, const char *login, Trigger *out) {
    out->login = arena_printf(event->arena, SOURCE_GITEA ":%s", login);
    out->co_author =
        co_author_of(login, json_text_at(event->payload, "sender.email"), event->arena);
}

static bool read_webhook(const Webhook *webhook, const Settings *settings, Arena *arena,
                         Trigger *out, Error *err) {
    WebhookDialect dialect = {SOURCE_GITEA, settings->forges[FORGE_GITEA].url, name_sender, EVENTS};
    return github_read_webhook(&dialect, webhook, settings, arena, out, err);
}

const WebhookReader GITEA_WEBHOOKS = {missing_setting, verify, read_webhook};
