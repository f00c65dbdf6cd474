#include "services/github/forges/gitlab/notes.h"

#include "common/crypto/encoding.h"
#include "services/github/forges/gitlab/markup.h"
#include "services/github/forges/gitlab/merge_requests.h"

static const char *series_of(bool is_issue) {
    return is_issue ? "issues" : "merge_requests";
}

static const char *topic_path(const Rest *rest, Topic topic, const char *more) {
    return REPO_PATH(rest, "/%s/%" PRId64 "%s", series_of(topic.is_issue), topic.number, more);
}

static bool is_confidential(const json_t *written) {
    return json_is_true(json_at(written, "confidential")) ||
           json_is_true(json_at(written, "internal"));
}

static Posting posting_of(const Rest *rest, const json_t *written, const char *text_name) {
    LineComment place = gitlab_line_comment(written, text_name, rest->arena);
    return (Posting){
        .id = json_int_at(written, "id"),
        .author = rest_text_at(rest, written, "author.username"),
        .at = rest_text_at(rest, written, "created_at"),
        .text = place.text,
        .verdict = "",
        .place = place,
    };
}

static Issue issue_of(const Rest *rest, const json_t *issuable, bool is_issue) {
    return (Issue){json_int_at(issuable, "iid"), !is_issue, rest_text_at(rest, issuable, "title"),
                   gitlab_state_of(issuable), posting_of(rest, issuable, "description")};
}

bool gitlab_read_issue(const Rest *rest, Topic topic, Issue *out, Error *err) {
    SCOPED(RestReply) reply = {0};
    if (!rest_get(rest, topic_path(rest, topic, ""), &reply, err)) {
        return false;
    }
    if (is_confidential(reply.body)) {
        return fail(err, ERR_REPO_NOT_FOUND, "Outboard does not read confidential issues");
    }
    *out = issue_of(rest, reply.body, topic.is_issue);
    return true;
}

/* A project may have either of the two switched off. */
static bool search_series(const Rest *rest, bool is_issue, const char *words, Issues *out,
                          Error *err) {
    SCOPED(RestReply) reply = {0};
    const char *path = REPO_PATH(rest, "/%s?per_page=%d&search=%s", series_of(is_issue),
                                 SEARCH_RESULTS_MAX / 2, url_escape(words, rest->arena));
    if (!rest_get(rest, path, &reply, err)) {
        return is_issue && reply.status == 403;
    }
    JSON_EACH (found, reply.body) {
        if (!is_confidential(found)) {
            *ARRAY_PUSH(rest->arena, out) = issue_of(rest, found, is_issue);
        }
    }
    return true;
}

bool gitlab_search(const Rest *rest, const char *words, Issues *out, Error *err) {
    return search_series(rest, true, words, out, err) &&
           search_series(rest, false, words, out, err);
}

/* GitLab's own notes tell of events, and only these two are a reviewer's verdict. */
static const char *verdict_of(const json_t *note) {
    const char *text = json_text_at(note, "body");
    if (text_equal(text, "approved this merge request")) {
        return "APPROVED";
    }
    return text_equal(text, "requested changes") ? "CHANGES_REQUESTED" : "";
}

bool gitlab_comments(const Rest *rest, Topic topic, Postings *out, Error *err) {
    OWNED(json_t) notes = rest_list(rest, topic_path(rest, topic, "/notes?sort=asc"), "", err);
    JSON_EACH (note, notes) {
        Posting posting = posting_of(rest, note, "body");
        bool is_event = json_is_true(json_at(note, "system"));
        if (is_event) {
            posting.verdict = verdict_of(note);
            posting.text = "";
        }
        if (!*posting.place.path && !is_confidential(note) && (!is_event || *posting.verdict)) {
            *ARRAY_PUSH(rest->arena, out) = posting;
        }
    }
    return notes != NULL;
}

/* A review has no text of its own, so these are the discussions on lines. */
bool gitlab_reviews(const Rest *rest, int64_t number, Postings *out, Error *err) {
    OWNED(json_t) discussions =
        rest_list(rest, MERGE_REQUEST_PATH(rest, number, "/discussions"), "", err);
    JSON_EACH (discussion, discussions) {
        int64_t first = 0;
        JSON_EACH (note, json_at(discussion, "notes")) {
            Posting posting = posting_of(rest, note, "body");
            posting.discussion = rest_text_at(rest, discussion, "id");
            posting.answers = first;
            first = first ? first : posting.id;
            if (*posting.place.path && !json_is_true(json_at(note, "system")) &&
                !is_confidential(note)) {
                *ARRAY_PUSH(rest->arena, out) = posting;
            }
        }
    }
    return discussions != NULL;
}

static json_t *body_of(const Rest *rest, const char *text) {
    return json_pack("{ss}", "body", gitlab_defuse_actions(text, rest->arena));
}

bool gitlab_write_comment(const Rest *rest, Topic topic, const char *text, int64_t *id,
                          Error *err) {
    const char *path =
        topic_path(rest, topic, *id ? arena_printf(rest->arena, "/notes/%" PRId64, *id) : "/notes");
    SCOPED(RestReply) reply = {0};
    bool written = rest_send(rest, *id ? "PUT" : "POST", path, body_of(rest, text), &reply, err);
    *id = *id ? *id : json_int_at(reply.body, "id");
    return written;
}

bool gitlab_post_reply(const Rest *rest, const ForgePost *post, const Posting *parent, Error *err) {
    const char *path = REPO_PATH(rest, "/merge_requests/%" PRId64 "/discussions/%s/notes",
                                 post->number, url_escape(parent->discussion, rest->arena));
    SCOPED(RestReply) reply = {0};
    return rest_send(rest, "POST", path, body_of(rest, post->text), &reply, err);
}
