#include "services/gateway/triggers/trigger.h"

#include "proto/messages/forge_jobs.h"
#include "services/gateway/triggers/markdown.h"
#include "services/shared/github_app.h"
#include "services/shared/line_comment.h"
#include "services/shared/repo.h"

#include <inttypes.h>

static const WireField FIELDS[] = {
    FIELD("kind", Trigger, kind),
    FIELD("repo", Trigger, repo),
    FIELD("number", Trigger, number),
    FIELD("on_pull", Trigger, on_pull),
    FIELD("addressed", Trigger, addressed),
    FIELD("login", Trigger, login),
    FIELD("account", Trigger, account),
    FIELD("co_author", Trigger, co_author),
    FIELD("title", Trigger, title),
    FIELD("description", Trigger, description),
    FIELD("text", Trigger, text),
    FIELD("batch", Trigger, batch),
    FIELD("with_review", Trigger, with_review),
    FIELD("commit", Trigger, commit),
    FIELD("former_repo", Trigger, former_repo),
};
const WireType WIRE_TRIGGER = WIRE_TYPE(Trigger, FIELDS);

typedef struct {
    const Webhook *webhook;
    const json_t *payload;
    const Settings *settings;
    Arena *arena;
} Reading;

static bool read_sender(const Reading *reading, Trigger *out) {
    Arena *arena = reading->arena;
    const json_t *sender = json_at(reading->payload, "sender");
    Slice login = json_slice_at(sender, "login");
    int64_t id = json_int_at(sender, "id");
    /* An App's login, with its brackets, is not valid. Gitea's own users have negative ids. */
    if (!login_valid(login) || id < 0 || text_equal(json_text_at(sender, "type"), "Bot")) {
        return false;
    }
    if (reading->webhook->from_gitea) {
        out->login = arena_printf(arena, GITEA_LOGIN_PREFIX "%s", login.data);
        out->co_author = co_author_of(login.data, json_text_at(sender, "email"), arena);
    } else {
        out->login = login.data;
        out->account = arena_printf(arena, "%" PRId64, id);
        out->co_author = github_co_author(reading->settings, login.data, out->account, arena);
    }
    return true;
}

static bool read_request(const Reading *reading, Slice words, Trigger *out) {
    const json_t *issue = json_at(reading->payload, "issue");
    const json_t *subject = issue ? issue : json_at(reading->payload, "pull_request");
    out->kind = TRIGGER_REQUEST;
    out->number = json_int_at(subject, "number");
    out->on_pull = !issue || json_is_object(json_at(issue, "pull_request"));
    out->title = json_text_at(subject, "title");
    out->text = words.len ? words.data : "";
    out->addressed |= text_mentions(words, reading->settings->mention);
    if (!read_sender(reading, out) || !(out->addressed || out->on_pull) ||
        slice_starts_with(words, S(COMMENT_OPENER))) {
        return false;
    }
    /* Whoever adds the label has read it, and must not vouch for what they could not see. */
    out->description = markdown_shown(json_slice_at(subject, "body"), reading->arena).data;
    return true;
}

static bool has_label(const Reading *reading, const json_t *labels) {
    bool found = false;
    for (size_t i = 0; i < json_array_size(labels); i++) {
        found |= slice_is_any_case(json_slice_at(json_array_get(labels, i), "name"),
                                   reading->settings->label);
    }
    return found;
}

/* One that is opened with the label has an event for that too. */
static bool on_issue_opened(const Reading *reading, Trigger *out) {
    out->addressed =
        !has_label(reading, json_at(reading->payload, "issue.labels")) &&
        (text_mentions(json_slice_at(reading->payload, "issue.body"), reading->settings->mention) ||
         text_mentions(json_slice_at(reading->payload, "issue.title"), reading->settings->mention));
    return read_request(reading, S(""), out);
}

static bool on_labeled(const Reading *reading, Trigger *out) {
    out->addressed =
        slice_is_any_case(json_slice_at(reading->payload, "label.name"), reading->settings->label);
    return out->addressed && read_request(reading, S(""), out);
}

/* Gitea does not say which label has changed, so having ours counts once. */
static bool on_labels_changed(const Reading *reading, Trigger *out) {
    const json_t *issue = json_at(reading->payload, "issue");
    out->addressed = has_label(reading, json_at(issue, "labels")) &&
                     !text_equal(json_text_at(issue, "state"), "closed");
    out->occasion =
        arena_printf(reading->arena, "%s#%" PRId64, out->repo, json_int_at(issue, "number"));
    return out->addressed && read_request(reading, S(""), out);
}

/* With a person's token, Outboard's own pull requests are known only by their branches. */
static bool on_pull_opened(const Reading *reading, Trigger *out) {
    const json_t *pull = json_at(reading->payload, "pull_request");
    out->addressed = text_mentions(json_slice_at(pull, "body"), reading->settings->mention);
    return out->addressed &&
           !slice_starts_with(json_slice_at(pull, "head.ref"), S(AGENT_BRANCH_PREFIX)) &&
           read_request(reading, S(""), out);
}

static bool on_comment(const Reading *reading, Trigger *out) {
    return read_request(reading, json_slice_at(reading->payload, "comment.body"), out);
}

static const char *batch_of(const Reading *reading, const char *path) {
    int64_t id = json_int_at(reading->payload, path);
    return id ? arena_printf(reading->arena, "%" PRId64 " %" PRId64, id,
                             json_int_at(reading->payload, "sender.id"))
              : NULL;
}

static bool on_line_comment(const Reading *reading, Trigger *out) {
    if (!on_comment(reading, out)) {
        return false;
    }
    SCOPED(Buf) text = {0};
    line_comment_write(&text, json_at(reading->payload, "comment"));
    out->text = arena_text(reading->arena, slice_trim(buf_slice(&text)));
    out->batch = batch_of(reading, "comment.pull_request_review_id");
    return true;
}

/* An approval asks for nothing, unless it says so. */
static bool on_review(const Reading *reading, Trigger *out) {
    const json_t *review = json_at(reading->payload, "review");
    out->with_review = reading->webhook->from_gitea;
    out->batch = batch_of(reading, "review.id");
    Slice words = json_slice_at(review, out->with_review ? "content" : "body");
    bool approves = slice_is_any_case(json_slice_at(review, "state"), "approved") ||
                    text_equal(reading->webhook->event, "pull_request_approved");
    return read_request(reading, words, out) && (out->addressed || !approves) &&
           (out->with_review || slice_trim(words).len);
}

Trigger trigger_for_checks(const char *repo, int64_t number, const char *commit, Arena *arena) {
    return (Trigger){TRIGGER_CHECKS,   repo,
                     number,           .on_pull = true,
                     .commit = commit, .occasion = arena_printf(arena, "%s %s", repo, commit)};
}

static bool on_checks(const Reading *reading, Trigger *out) {
    const json_t *checks = json_at(reading->payload, reading->webhook->event);
    const char *conclusion = json_text_at(checks, "conclusion");
    const json_t *pulls = json_at(checks, "pull_requests");
    /* The list also has the pull requests that others have made from here to their forks. */
    for (size_t i = 0; !out->number && i < json_array_size(pulls); i++) {
        const json_t *pull = json_array_get(pulls, i);
        if (json_int_at(pull, "base.repo.id") == json_int_at(pull, "head.repo.id")) {
            out->number = json_int_at(pull, "number");
        }
    }
    *out = trigger_for_checks(out->repo, out->number, json_text_at(checks, "head_sha"),
                              reading->arena);
    return reading->settings->fix_checks && object_id_valid(slice_of(out->commit)) &&
           (text_equal(conclusion, "failure") || text_equal(conclusion, "timed_out"));
}

static bool on_status(const Reading *reading, Trigger *out) {
    const char *state = json_text_at(reading->payload, "state");
    out->kind = TRIGGER_STATUS;
    out->commit = json_text_at(reading->payload, "sha");
    return reading->settings->fix_checks && object_id_valid(slice_of(out->commit)) &&
           (text_equal(state, "failure") || text_equal(state, "error"));
}

static bool on_pull_state(const Reading *reading, Trigger *out) {
    out->kind = json_text_at(reading->payload, "action");
    out->number = json_int_at(reading->payload, "pull_request.number");
    out->on_pull = true;
    return true;
}

static bool on_moved(const Reading *reading, Trigger *out) {
    const json_t *changes = json_at(reading->payload, "changes");
    Slice name = slice_of(repo_short_name(out->repo));
    Slice owner = slice_split(&name, '/');
    EACH (path, STRINGS("owner.from.user.login", "owner.from.organization.login")) {
        owner = json_at(changes, *path) ? json_slice_at(changes, *path) : owner;
    }
    name = json_at(changes, "repository.name.from") ? json_slice_at(changes, "repository.name.from")
                                                    : name;
    out->kind = TRIGGER_RENAMED;
    out->former_repo = arena_printf(reading->arena, "%.*s/%.*s", SLICE_ARG(owner), SLICE_ARG(name));
    return true;
}

static const struct {
    const char *event;
    const char *action;
    bool (*read)(const Reading *reading, Trigger *out);
} READERS[] = {
    {"issues", "opened", on_issue_opened},
    {"issues", "labeled", on_labeled},
    {"issue_comment", "created", on_comment},
    {"pull_request", "opened", on_pull_opened},
    {"pull_request", TRIGGER_CLOSED, on_pull_state},
    {"pull_request", TRIGGER_REOPENED, on_pull_state},
    {"pull_request_review", "submitted", on_review},
    {"pull_request_review_comment", "created", on_line_comment},
    {"check_run", "completed", on_checks},
    {"check_suite", "completed", on_checks},
    {"status", "", on_status},
    {"repository", "renamed", on_moved},
    {"repository", "transferred", on_moved},
    /* Gitea's own. */
    {"issues", "label_updated", on_labels_changed},
    {"pull_request_approved", "reviewed", on_review},
    {"pull_request_rejected", "reviewed", on_review},
    {"pull_request_comment", "reviewed", on_review},
};

bool trigger_read(const Webhook *webhook, const Settings *settings, Arena *arena, Trigger *out) {
    Slice name = json_slice_at(webhook->payload, "repository.full_name");
    if (!repo_name_valid(name)) {
        return false;
    }
    *out = (Trigger){
        .repo = webhook->from_gitea
                    ? arena_printf(arena, "%s/%s", settings->forges[FORGE_GITEA].url, name.data)
                    : name.data};
    for (size_t i = 0; i < COUNT_OF(READERS); i++) {
        if (text_equal(webhook->event, READERS[i].event) &&
            text_equal(json_text_at(webhook->payload, "action"), READERS[i].action)) {
            return READERS[i].read(&(Reading){webhook, webhook->payload, settings, arena}, out) &&
                   (out->number > 0 || out->former_repo || text_equal(out->kind, TRIGGER_STATUS));
        }
    }
    return false;
}
