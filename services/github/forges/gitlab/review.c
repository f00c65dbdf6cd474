#include "services/github/forges/gitlab/review.h"

#include "common/crypto/encoding.h"
#include "services/github/forges/gitlab/markup.h"
#include "services/github/forges/gitlab/merge_requests.h"
#include "services/github/forges/gitlab/notes.h"

#include <openssl/sha.h>

/* Reads "-12,3" or "+12" from a hunk's heading. */
static int64_t take_start(Slice *heading) {
    Slice range = slice_skip(slice_split(heading, ' '), 1);
    int64_t start = 0;
    slice_to_int(slice_split(&range, ','), &start);
    return min_int(start, INT32_MAX);
}

bool diff_find_line(Slice hunks, int64_t new_line, DiffLine *out) {
    int64_t old_at = 0;
    int64_t new_at = 0;
    EACH_PART (line, hunks, '\n') {
        if (slice_take_prefix(&line, S("@@ "))) {
            old_at = take_start(&line);
            new_at = take_start(&line);
            continue;
        }
        bool is_added = slice_starts_with(line, S("+"));
        bool is_kept = slice_starts_with(line, S(" "));
        if ((is_added || is_kept) && new_at == new_line) {
            *out = (DiffLine){old_at, is_added};
            return true;
        }
        old_at += is_kept || slice_starts_with(line, S("-"));
        new_at += is_kept || is_added;
    }
    return false;
}

/* GitLab keeps a version of the diff for each push, and a position names one by three commits. */
static json_t *version_of(const Rest *rest, const ForgePost *review, Error *err) {
    OWNED(json_t) versions =
        rest_list(rest, MERGE_REQUEST_PATH(rest, review->number, "/versions"), "", err);
    JSON_EACH (version, versions) {
        if (text_empty(review->commit) ||
            text_equal(json_text_at(version, "head_commit_sha"), review->commit)) {
            SCOPED(RestReply) reply = {0};
            const char *path = REPO_PATH(rest, "/merge_requests/%" PRId64 "/versions/%" PRId64,
                                         review->number, json_int_at(version, "id"));
            return rest_get(rest, path, &reply, err) ? json_incref(reply.body) : NULL;
        }
    }
    if (versions) {
        fail_transient(err, ERR_GITHUB, "GitLab has not made the diff yet");
        err->counted = true;
    }
    return NULL;
}

/* An unchanged line needs both its numbers, and an added line must have only its new one. */
static json_t *numbers_of(DiffLine line, int64_t new_line) {
    return json_pack("{sI so*}", "new_line", new_line, "old_line",
                     line.is_added ? NULL : json_integer(line.old_line));
}

static json_t *range_end(const char *path, DiffLine line, int64_t new_line) {
    unsigned char digest[SHA_DIGEST_LENGTH];
    SHA1((const unsigned char *)path, slice_of(path).len, digest);
    SCOPED(Buf) code = {0};
    hex_encode(&code, (Slice){(const char *)digest, sizeof digest});
    buf_printf(&code, "_%" PRId64 "_%" PRId64, line.old_line, new_line);
    json_t *end = numbers_of(line, new_line);
    json_object_update_new(
        end, json_pack("{ss ss}", "line_code", code.data, "type", line.is_added ? "new" : "old"));
    return end;
}

/* Returns NULL unless the diff shows the note's lines. */
static json_t *position_of(const json_t *version, const ReviewNote *note) {
    const json_t *file = NULL;
    JSON_EACH (changed, json_at(version, "diffs")) {
        file = text_equal(json_text_at(changed, "new_path"), note->path) ? changed : file;
    }
    Slice hunks = json_slice_at(file, "diff");
    DiffLine last;
    DiffLine first;
    if (!diff_find_line(hunks, note->line, &last) ||
        !diff_find_line(hunks, note->first_line ? note->first_line : note->line, &first)) {
        return NULL;
    }
    json_t *position = json_pack("{ss ss ss ss ss ss}", "position_type", "text", "base_sha",
                                 json_text_at(version, "base_commit_sha"), "start_sha",
                                 json_text_at(version, "start_commit_sha"), "head_sha",
                                 json_text_at(version, "head_commit_sha"), "old_path",
                                 json_text_at(file, "old_path"), "new_path", note->path);
    json_object_update_new(position, numbers_of(last, note->line));
    if (note->first_line) {
        json_object_set_new(position, "line_range",
                            json_pack("{so so}", "start",
                                      range_end(note->path, first, note->first_line), "end",
                                      range_end(note->path, last, note->line)));
    }
    return position;
}

static bool has_text(Postings postings, const char *text, const char *path, int64_t line) {
    EACH (posting, postings) {
        if (slice_equal(slice_trim(slice_of(posting->text)), slice_trim(slice_of(text))) &&
            text_equal(posting->place.path, path) && posting->place.line == line) {
            return true;
        }
    }
    return false;
}

/* Returns the discussions that an earlier try has not begun, once all are known to fit the diff. */
static json_t *discussions_owed(const Rest *rest, const ForgePost *review, Postings earlier,
                                Error *err) {
    OWNED(json_t) owed = json_array();
    OWNED(json_t) version = review->notes.count ? version_of(rest, review, err) : json_object();
    if (!version) {
        return NULL;
    }
    EACH (note, review->notes) {
        OWNED(json_t) position = position_of(version, note);
        if (!position) {
            return fail_null(err, ERR_INVALID,
                             "nothing was posted; each comment must be on lines that the diff "
                             "shows, and the one on %s:%" PRId64 " is not",
                             note->path, note->line);
        }
        const char *text = gitlab_line_note(
            note->text, note->first_line ? note->line - note->first_line : 0, rest->arena);
        if (!has_text(earlier, text, note->path, note->line)) {
            json_array_append_new(owed, json_pack("{ss sO}", "body", text, "position", position));
        }
    }
    return STEAL(owed);
}

/*
 * GitLab can publish draft notes together, but that takes in every draft of the token's user, who
 * may be a person or at work in another session.
 */
bool gitlab_post_review(const Rest *rest, const ForgePost *review, Error *err) {
    Topic topic = {review->number};
    Postings earlier = {0};
    if (!gitlab_reviews(rest, review->number, &earlier, err) ||
        !gitlab_comments(rest, topic, &earlier, err)) {
        return false;
    }
    if (has_text(earlier, gitlab_defuse_actions(review->text, rest->arena), "", 0)) {
        return true;
    }
    OWNED(json_t) owed = discussions_owed(rest, review, earlier, err);
    JSON_EACH (discussion, owed) {
        SCOPED(RestReply) reply = {0};
        if (!rest_send(rest, "POST", MERGE_REQUEST_PATH(rest, review->number, "/discussions"),
                       json_incref(discussion), &reply, err)) {
            return error_wrap(err, "the review may have been posted in part");
        }
    }
    return owed && gitlab_write_comment(rest, topic, review->text, &(int64_t){0}, err);
}
