#include "services/gateway/triggers/sources/gitlab.h"

#include "common/base/clock.h"
#include "common/crypto/encoding.h"
#include "common/crypto/hash.h"
#include "proto/messages/forge_jobs.h"
#include "proto/session/git_names.h"
#include "services/gateway/store/rows.h"
#include "services/gateway/triggers/sources/words.h"
#include "services/shared/github_app.h"
#include "services/shared/gitlab.h"
#include "services/shared/line_comment.h"
#include "services/shared/markdown.h"

#include <inttypes.h>
#include <string.h>

#define SECRET_NAME "GITLAB_WEBHOOK_SECRET"
#define CLOCK_TOLERANCE_S 300

typedef struct {
    const json_t *payload;
    const json_t *object; /* This is the note, the issue or whatever else the event is about. */
    const Settings *settings;
    Arena *arena;
} GitlabEvent;

static const char *server_of(const Settings *settings) {
    return settings->forges[FORGE_GITLAB].url;
}

/* Commits credit the address that GitLab keeps for those who do not show their own. */
static bool read_sender(const GitlabEvent *event, Trigger *out) {
    Arena *arena = event->arena;
    Slice login = json_slice_at(event->payload, "user.username");
    Slice host = slice_of(server_of(event->settings));
    host = slice_skip(host, slice_find(host, S("://")) + strlen("://"));
    host = slice_split(&host, '/');
    host = slice_split(&host, ':');
    out->login = arena_printf(arena, SOURCE_GITLAB ":%s", login.data);
    out->account = arena_printf(arena, "%" PRId64, json_int_at(event->payload, "user.id"));
    const char *address =
        arena_printf(arena, "%s-%s@users.noreply.%.*s", out->account, login.data, SLICE_ARG(host));
    out->co_author = co_author_of(login.data, address, arena);
    return login_valid(login);
}

/* What is confidential would end up in a merge request, which is not. */
static bool read_request(const GitlabEvent *event, const json_t *subject, Slice words,
                         Trigger *out) {
    Writing writing = {words, json_slice_at(subject, "title"),
                       json_slice_at(subject, "description")};
    out->thread.number = json_int_at(subject, "iid");
    return !json_is_true(json_at(subject, "confidential")) && read_sender(event, out) &&
           request_read(writing, event->settings, event->arena, out);
}

static bool has_named(const json_t *list, const char *member, const char *name) {
    bool found = false;
    JSON_EACH (item, list) {
        found |= slice_is_any_case(json_slice_at(item, member), name);
    }
    return found;
}

/* Says whether this event has put the name on a list, such as that of the labels. */
static bool has_gained(const GitlabEvent *event, const char *list, const char *member,
                       const char *name) {
    if (text_equal(json_text_at(event->object, "action"), "open")) {
        return has_named(json_at(event->payload, list), member, name);
    }
    const json_t *change = json_at(json_at(event->payload, "changes"), list);
    return has_named(json_at(change, "current"), member, name) &&
           !has_named(json_at(change, "previous"), member, name);
}

/* The mention may be the name of an account, which can then be an assignee or a reviewer. */
static bool is_given_to_us(const GitlabEvent *event, const char *role) {
    Slice name = slice_of(event->settings->mention);
    slice_take_prefix(&name, S("@"));
    return has_gained(event, role, "username", name.data);
}

static bool opens_with_mention(const GitlabEvent *event, const char *member) {
    return text_equal(json_text_at(event->object, "action"), "open") &&
           text_mentions(json_slice_at(event->object, member), event->settings->mention);
}

static bool on_issue(const GitlabEvent *event, Trigger *out) {
    out->addressed = has_gained(event, "labels", "title", event->settings->label) ||
                     is_given_to_us(event, "assignees") || opens_with_mention(event, "title") ||
                     opens_with_mention(event, "description");
    return text_equal(json_text_at(event->object, "state"), "opened") &&
           read_request(event, event->object, S(""), out);
}

static bool on_merge_request(const GitlabEvent *event, Trigger *out) {
    const json_t *request = event->object;
    Slice action = json_slice_at(request, "action");
    out->on_pull = true;
    out->thread.number = json_int_at(request, "iid");
    if (slice_is_among(action, "close merge reopen")) {
        out->kind = slice_is(action, "reopen") ? TRIGGER_REOPENED : TRIGGER_CLOSED;
        return true;
    }
    if (is_given_to_us(event, "reviewers")) {
        out->addressed = true;
        const char *words = arena_printf(event->arena, "%s review", event->settings->mention);
        return read_request(event, request, slice_of(words), out);
    }
    if (slice_starts_with(json_slice_at(request, "source_branch"), S(AGENT_BRANCH_PREFIX))) {
        return false;
    }
    out->addressed = opens_with_mention(event, "description");
    bool is_ready = !json_is_true(json_at(request, "draft")) &&
                    (slice_is(action, "open") ||
                     json_is_true(json_at(event->payload, "changes.draft.previous")));
    if (!(out->addressed || is_ready) || !read_request(event, request, S(""), out)) {
        return false;
    }
    if (!out->addressed) {
        out->kind = TRIGGER_REVIEW;
        out->occasion = arena_printf(event->arena, "review %s!%" PRId64 " %s", out->repo,
                                     out->thread.number, json_text_at(request, "last_commit.id"));
    }
    return true;
}

/* A review comes as one note after another, with nothing to say that they belong together. */
static bool on_note(const GitlabEvent *event, Trigger *out) {
    const json_t *note = event->object;
    out->on_pull = text_equal(json_text_at(note, "noteable_type"), "MergeRequest");
    const json_t *subject = json_at(event->payload, out->on_pull ? "merge_request" : "issue");
    if (text_equal(json_text_at(note, "action"), "update") ||
        json_is_true(json_at(note, "system")) || json_is_true(json_at(note, "internal")) ||
        text_equal(json_text_at(event->payload, "event_type"), "confidential_note") ||
        !read_request(event, subject, json_slice_at(note, "note"), out)) {
        return false;
    }
    out->occasion =
        arena_printf(event->arena, "note %s %" PRId64, out->repo, json_int_at(note, "id"));
    out->batch = out->on_pull ? out->account : NULL;
    LineComment comment = gitlab_line_comment(note, "note", event->arena);
    if (*comment.path) {
        SCOPED(Buf) text = {0};
        line_comment_write(&text, comment);
        buf_printf(&text, "    (This is comment %" PRId64 ". forge_read shows its discussion.)",
                   json_int_at(note, "id"));
        out->text = arena_text(event->arena, buf_slice(&text));
    }
    return true;
}

/* It may have run on a branch, or on a merge that GitLab made for it, so GitLab is asked whose. */
static bool on_pipeline(const GitlabEvent *event, Trigger *out) {
    out->kind = TRIGGER_STATUS;
    out->commit = arena_text(event->arena, json_slice_at(event->object, "sha"));
    return text_equal(json_text_at(event->object, "status"), "failed") &&
           object_id_valid(slice_of(out->commit));
}

static bool on_push(const GitlabEvent *event, Trigger *out) {
    Slice branch = json_slice_at(event->payload, "ref");
    out->kind = TRIGGER_PUSHED;
    out->commit = arena_text(event->arena, json_slice_at(event->payload, "after"));
    return slice_take_prefix(&branch, S("refs/heads/")) &&
           slice_equal(branch, json_slice_at(event->payload, "project.default_branch"));
}

/* Only a system hook tells of this. */
static bool on_moved(const GitlabEvent *event, Trigger *out) {
    Slice former = json_slice_at(event->payload, "old_path_with_namespace");
    out->kind = TRIGGER_RENAMED;
    out->former_repo = arena_text(event->arena, former);
    return repo_nested_name_valid(former);
}

static const struct {
    const char *kind;
    bool (*read)(const GitlabEvent *event, Trigger *out);
    bool is_on_thread;
} EVENTS[] = {
    {"issue", on_issue, true},
    {"merge_request", on_merge_request, true},
    {"note", on_note, true},
    {"pipeline", on_pipeline},
    {"push", on_push},
    {"project_rename", on_moved},
    {"project_transfer", on_moved},
};

/* Any event shows a project's present name, even one that calls for nothing. */
static void read_event(const GitlabEvent *event, Trigger *out) {
    const json_t *payload = event->payload;
    const char *server = server_of(event->settings);
    bool is_of_server = !json_at(payload, "object_kind");
    const char *kind = json_text_at(payload, is_of_server ? "event_name" : "object_kind");
    Slice name =
        json_slice_at(is_of_server ? payload : json_at(payload, "project"), "path_with_namespace");
    *out = (Trigger){0};
    if (!repo_nested_name_valid(name)) {
        return;
    }
    out->repo = arena_printf(event->arena, "%s/%s", server, name.data);
    out->thread = (ThreadRef){SOURCE_GITLAB, out->repo};
    int64_t id = json_int_at(payload, "project.id");
    out->repo_id = id > 0 ? arena_printf(event->arena, "%s %" PRId64, server, id) : NULL;
    for (size_t i = 0; i < COUNT_OF(EVENTS); i++) {
        Trigger read = *out;
        if (text_equal(EVENTS[i].kind, kind) && EVENTS[i].read(event, &read) &&
            (read.thread.number > 0 || !EVENTS[i].is_on_thread)) {
            *out = read;
        }
    }
}

static bool read_webhook(const Webhook *webhook, const Settings *settings, Arena *arena,
                         Trigger *out, Error *err) {
    OWNED(json_t) payload = json_parse_repairing(webhook->body, err);
    if (!payload) {
        return error_wrap(err, "the body is not valid JSON");
    }
    GitlabEvent event = {payload, json_at(payload, "object_attributes"), settings, arena};
    read_event(&event, out);
    out->given_id = delivery_id_in(webhook, "Idempotency-Key");
    return true;
}

static const char *missing_setting(const Settings *settings) {
    if (!*server_of(settings)) {
        return "GITLAB_URL";
    }
    return *settings->gitlab_webhook_secret ? NULL : SECRET_NAME;
}

/* GitLab signs as Standard Webhooks has it, and may send several signatures. */
static bool verify_signature(const Webhook *webhook, Slice encoded_key, Error *err) {
    const char *time = http_header(webhook->headers, "webhook-timestamp");
    SCOPED(Buf) key = {0};
    SCOPED(Buf) content = {0};
    if (!base64_decode(&key, encoded_key) || !key.len) {
        return fail(err, ERR_UNAUTHORIZED,
                    SECRET_NAME " is not base64 after " GITLAB_SIGNING_PREFIX);
    }
    buf_printf(&content, "%s.%s.", http_header(webhook->headers, "webhook-id"), time);
    buf_add(&content, webhook->body);
    Digest expected = hmac_sha256_with(buf_slice(&key), buf_slice(&content));
    bool is_signed = false;
    EACH_PART (signature, slice_of(http_header(webhook->headers, "webhook-signature")), ' ') {
        SCOPED(Buf) given = {0};
        is_signed |= slice_take_prefix(&signature, S("v1,")) && base64_decode(&given, signature) &&
                     secrets_equal(buf_slice(&given), digest_slice(&expected));
    }
    if (!is_signed) {
        return fail(err, ERR_UNAUTHORIZED,
                    "webhook-signature was not made with " SECRET_NAME
                    ", which is a signing token");
    }
    int64_t sent_s = 0;
    int64_t now_s = clock_now_ms() / SECOND_MS;
    if (!slice_to_int(slice_of(time), &sent_s) || sent_s < now_s - CLOCK_TOLERANCE_S ||
        sent_s > now_s + CLOCK_TOLERANCE_S) {
        return fail(err, ERR_UNAUTHORIZED, "webhook-timestamp is over five minutes from our clock");
    }
    return true;
}

/* A server that cannot sign sends the secret itself. */
static bool verify(const Webhook *webhook, const Settings *settings, Error *err) {
    Slice secret = slice_of(settings->gitlab_webhook_secret);
    if (slice_take_prefix(&secret, S(GITLAB_SIGNING_PREFIX))) {
        return verify_signature(webhook, secret, err);
    }
    if (!secrets_equal(slice_of(http_header(webhook->headers, "X-Gitlab-Token")), secret)) {
        return fail(err, ERR_UNAUTHORIZED, "X-Gitlab-Token is not " SECRET_NAME);
    }
    return true;
}

const WebhookReader GITLAB_WEBHOOKS = {missing_setting, verify, read_webhook};
