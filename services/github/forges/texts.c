#include "services/github/forges/texts.h"

#include "common/base/utf8.h"
#include "common/crypto/encoding.h"
#include "common/io/fault.h"
#include "services/github/forges/body.h"
#include "services/shared/line_comment.h"

#include <inttypes.h>

#define TEMPLATE_MAX_BYTES (16 * KIB)
#define TEXT_MAX_BYTES (128 * KIB)

/* Anybody may copy a mark that they have seen, but ours came first. */
static bool find_comment(const Rest *rest, const char *path, const char *opener, int64_t *id,
                         Error *err) {
    OWNED(json_t) comments = rest_list(rest, path, "", err);
    for (size_t i = 0; !*id && i < json_array_size(comments); i++) {
        const json_t *comment = json_array_get(comments, i);
        if (slice_starts_with(json_slice_at(comment, "body"), slice_of(opener))) {
            *id = json_int_at(comment, "id");
        }
    }
    return comments != NULL;
}

bool forge_comment(Forges *forges, const Comment *comment, Job *job, CommentResult *out,
                   Error *err) {
    Arena *arena = &job->arena;
    Rest rest;
    if (!forge_api(forges, comment->thread.place, ACCESS_COMMENTS, arena, &rest, err)) {
        return false;
    }
    const char *path = REPO_PATH(&rest, "/issues/%" PRId64 "/comments", comment->thread.number);
    const char *opener = arena_printf(arena, COMMENT_OPENER "%s -->", comment->mark);
    int64_t id = comment->id;
    if ((!id && !find_comment(&rest, path, opener, &id, err)) ||
        !job_confirm(job, &(Deadline){0}, err)) {
        return false;
    }
    const char *text = body_with_link(arena_printf(arena, "%s\n%s", opener, comment->text),
                                      forges->settings->public_url, job->envelope.session, arena);
    SCOPED(RestReply) reply = {0};
    bool written = rest_send(&rest, id ? "PATCH" : "POST",
                             id ? REPO_PATH(&rest, "/issues/comments/%" PRId64, id) : path,
                             json_pack("{ss}", "body", text), &reply, err);
    FAULT_POINT("after-effect", JOB_FORGE_COMMENT.kind);
    out->id = id ? id : json_int_at(reply.body, "id");
    /* Whoever deleted it does not want it back. */
    return written || (id && reply.status == 404 && !err->transient);
}

/* Its name in the listing of a folder, or NULL. */
static const char *template_among(const json_t *listing) {
    for (size_t i = 0; i < json_array_size(listing); i++) {
        Slice name = json_slice_at(json_array_get(listing, i), "name");
        if (slice_is_any_case(name, "pull_request_template.md") ||
            slice_is_any_case(name, "pull_request_template.txt")) {
            return name.data;
        }
    }
    return NULL;
}

static bool read_template(const Rest *rest, const char *path, ForgeText *out, Error *err) {
    SCOPED(RestReply) file = {0};
    SCOPED(Buf) bytes = {0};
    SCOPED(Buf) text = {0};
    if (!rest_get(rest, path, &file, err)) {
        return false;
    }
    if (base64_decode(&bytes, json_slice_at(file.body, "content")) &&
        utf8_from_file(&text, buf_slice(&bytes))) {
        out->text =
            arena_text(rest->arena, utf8_head(slice_trim(buf_slice(&text)), TEMPLATE_MAX_BYTES));
    }
    return true;
}

static bool lists(const json_t *listing, Slice name) {
    for (size_t i = 0; i < json_array_size(listing); i++) {
        if (slice_equal(json_slice_at(json_array_get(listing, i), "name"), name)) {
            return true;
        }
    }
    return false;
}

/* It asks only for folders that exist, since a new token's 404 takes seconds to be believed. */
bool forge_template(Forges *forges, const char *repo, Arena *arena, ForgeText *out, Error *err) {
    Rest rest;
    SCOPED(RestReply) top = {0};
    if (!forge_api(forges, repo, ACCESS_READ, arena, &rest, err) ||
        !rest_get(&rest, REPO_PATH(&rest, "%s", "/contents"), &top, err)) {
        return false;
    }
    for (Slice folders = slice_of(forge_of(forges, repo)->template_folders); folders.len;) {
        Slice folder = slice_split(&folders, ':');
        const char *path = REPO_PATH(&rest, "/contents%.*s", SLICE_ARG(folder));
        SCOPED(RestReply) listing = {0};
        if (lists(top.body, slice_skip(folder, 1)) && !rest_get(&rest, path, &listing, err)) {
            return false;
        }
        const char *name = template_among(folder.len ? listing.body : top.body);
        if (name) {
            return read_template(&rest, arena_printf(arena, "%s/%s", path, name), out, err);
        }
    }
    return true;
}

bool forge_review(Forges *forges, const ReviewLookup *lookup, Arena *arena, Buf *out, Error *err) {
    Rest rest;
    if (!forge_api(forges, lookup->repo, ACCESS_PULL_REQUESTS, arena, &rest, err)) {
        return false;
    }
    const char *path = REPO_PATH(&rest, "/pulls/%" PRId64 "/reviews", lookup->number);
    OWNED(json_t) reviews = rest_list(&rest, path, "", err);
    int64_t latest = 0;
    Slice login = slice_of(lookup->login);
    slice_take_prefix(&login, S(GITEA_LOGIN_PREFIX));
    for (size_t i = 0; i < json_array_size(reviews); i++) {
        const json_t *review = json_array_get(reviews, i);
        if (text_equal(json_text_at(review, "user.login"), login.data) &&
            !text_equal(json_text_at(review, "state"), "PENDING")) {
            latest = max_int(latest, json_int_at(review, "id"));
        }
    }
    if (!latest) {
        return reviews != NULL;
    }
    OWNED(json_t) comments =
        rest_list(&rest, arena_printf(arena, "%s/%" PRId64 "/comments", path, latest), "", err);
    for (size_t i = 0; i < json_array_size(comments); i++) {
        line_comment_write(out, json_array_get(comments, i));
    }
    return comments != NULL;
}

bool forge_failures(Forges *forges, const FailuresLookup *lookup, const Scrubber *redactor,
                    Arena *arena, ForgeText *out, Error *err) {
    const Forge *forge = forge_of(forges, lookup->repo);
    Rest rest;
    SCOPED(Buf) report = {0};
    SCOPED(Buf) text = {0};
    if (!forge_api(forges, lookup->repo, ACCESS_CHECKS, arena, &rest, err) ||
        !forge->failures(&rest, lookup->commit, &report, err)) {
        return false;
    }
    utf8_printable(&text, scrub(redactor, arena, buf_slice(&report)));
    out->text = arena_text(arena, utf8_head(buf_slice(&text), TEXT_MAX_BYTES));
    return true;
}
