#include "services/gateway/app/sessions.h"

#include "services/gateway/app/redaction.h"
#include "services/gateway/app/session_fields.h"
#include "services/gateway/routes/people/people.h"
#include "services/gateway/routes/routes.h"
#include "services/gateway/store/identities.h"
#include "services/shared/repo.h"

#include <string.h>

#define NAME_MAX_BYTES (4 * KIB)
#define REPOS_MAX 16

static bool read_checkout(Call *call, Checkout *out) {
    if (!call_string(call, "repo", false, NAME_MAX_BYTES, &out->repo) ||
        !call_string(call, "base", false, NAME_MAX_BYTES, &out->base)) {
        return false;
    }
    /* An empty string is more likely an unset variable than a wish for no repository. */
    if (json_is_string(json_at(call->body, "repo")) &&
        !(out->repo = repo_resolve(slice_of(out->repo), call->gateway->settings, call->arena,
                                   &call->err))) {
        return call_refuse(call, "repo");
    }
    if (!call_bundle(call, out)) {
        return false;
    }
    if (*out->base && (!*out->repo || !branch_name_valid(slice_of(out->base)))) {
        fail(&call->err, ERR_INVALID, *out->repo ? "is not a valid branch name" : "needs a repo");
        return call_refuse(call, "base");
    }
    if (!call_string(call, "base_commit", false, NAME_MAX_BYTES, &out->asked_commit)) {
        return false;
    }
    if (*out->asked_commit && (!*out->repo || !object_id_valid(slice_of(out->asked_commit)) ||
                               json_is_string(json_at(call->body, "snapshot")))) {
        fail(&call->err, ERR_INVALID, "must be a commit's whole id, with a repo and no snapshot");
        return call_refuse(call, "base_commit");
    }
    return true;
}

static bool add_listed(const json_t *item, const Settings *settings, Checkouts *checkouts,
                       Arena *arena, Error *err) {
    Slice typed = json_slice_at(item, json_is_object(item) ? "repo" : "");
    Slice base = json_slice_at(item, "base");
    Slice path = json_slice_at(item, "path");
    Slice commit = json_slice_at(item, "base_commit");
    size_t known = (size_t)(typed.len > 0) + (base.len > 0) + (path.len > 0) + (commit.len > 0);
    if (!typed.len || slice_contains(typed, S("\0")) || json_object_size(item) > known) {
        return fail(err, ERR_INVALID,
                    "must be a repository, or {repo, base?, base_commit?, path?}");
    }
    const char *repo = repo_resolve(typed, settings, arena, err);
    if (!repo) {
        return false;
    }
    if (base.len && !branch_name_valid(base)) {
        return fail(err, ERR_INVALID, "its `base` is not a valid branch name");
    }
    if (commit.len && !object_id_valid(commit)) {
        return fail(err, ERR_INVALID, "its `base_commit` is not a commit's whole id");
    }
    if (!path.len) {
        path = slice_of(basename(repo));
        slice_take_suffix(&path, S(".git"));
    }
    const char *folder = arena_text(arena, path);
    if (!checkout_path_valid(path) || slice_contains(path, S("/")) ||
        checkouts_at(*checkouts, folder)) {
        return fail(err, ERR_INVALID, "needs a `path`: a folder's name that no other has");
    }
    EACH (other, *checkouts) {
        if (repo_pattern_matches(repo, other->repo)) {
            return fail(err, ERR_INVALID, "%s is listed twice", repo);
        }
    }
    Checkout *added = checkouts_add(checkouts, repo, folder, arena);
    added->base = arena_text(arena, base);
    added->asked_commit = arena_text(arena, commit);
    return true;
}

static bool read_repos(Call *call, Checkouts *checkouts) {
    const json_t *list = json_at(call->body, "repos");
    if (!list || json_is_null(list)) {
        return true;
    }
    size_t count = json_array_size(list);
    if (*checkouts->items->repo || json_is_string(json_at(call->body, "snapshot"))) {
        fail(&call->err, ERR_INVALID, "cannot go with `repo` or `snapshot`");
        return call_refuse(call, "repos");
    }
    if (count == 0 || count > REPOS_MAX) {
        fail(&call->err, ERR_INVALID, "must be a list of 1 to %d repositories", REPOS_MAX);
        return call_refuse(call, "repos");
    }
    for (size_t i = 0; i < count; i++) {
        if (!add_listed(json_array_get(list, i), call->gateway->settings, checkouts, call->arena,
                        &call->err)) {
            error_wrap(&call->err, "entry %zu", i + 1);
            return call_refuse(call, "repos");
        }
    }
    return true;
}

bool call_new_session(Call *call, SessionState *out) {
    *out = (SessionState){call->gateway->settings->model, PUBLISH_NONE};
    return read_checkout(call, checkouts_add(&out->checkouts, "", "", call->arena)) &&
           read_repos(call, &out->checkouts) &&
           call_choice(call, "submodules",
                       SUBMODULES_NONE " " SUBMODULES_PINNED " " SUBMODULES_LATEST,
                       &out->submodules) &&
           call_flag(call, "draft", &out->draft) && call_flag(call, "untrusted", &out->untrusted) &&
           call_provider(call, &out->provider) && call_network(call, &out->network);
}

SessionState session_like(const SessionState *source) {
    return (SessionState){source->model,
                          source->publish,
                          .policy = source->policy,
                          .network = source->network,
                          .budget = source->budget,
                          .check = source->check,
                          .draft = source->draft,
                          .effort = source->effort};
}

bool call_publish(Call *call, SessionState *state) {
    if (!call_choice(call, "publish",
                     PUBLISH_NONE " " PUBLISH_COMMIT " " PUBLISH_PUSH " " PUBLISH_PR,
                     &state->publish)) {
        return false;
    }
    return session_has_repo(state) || text_equal(state->publish, PUBLISH_NONE) ||
           fail(&call->err, ERR_INVALID, "needs a repo") || call_refuse(call, "publish");
}

const SessionState *call_take_files(Call *call, const StoredSnapshot *snapshot,
                                    SessionState *state) {
    SessionState *then = session_decode(call->arena, snapshot->state, &call->err);
    if (then && then->exposed && !access_session(call, snapshot->session, MAY_OWN)) {
        fail(&call->err, ERR_FORBIDDEN,
             "that sandbox was given a secret's real value, so only its owner may copy its files");
        return NULL;
    }
    if (then) {
        then->sandbox.checkpoints.count = 1; /* the others are not this session's to see */
        session_take_files(state, then, call->arena);
    }
    return then;
}

bool call_snapshot(Call *call, SessionState *state, Origin *out) {
    if (!json_is_string(json_at(call->body, "snapshot"))) {
        return call_string(call, "snapshot", false, 0, &(const char *){0});
    }
    StoredSnapshot snapshot;
    Checkout asked = *session_root(state);
    if (!call_string(call, "snapshot", true, ID_MAX_BYTES, &out->snapshot)) {
        return false;
    }
    if (!access_snapshot(call, out->snapshot, MAY_PROMPT) ||
        !snapshot_select(call->gateway->database, out->snapshot, call->arena, &snapshot,
                         &call->err)) {
        return error_is(&call->err, ERR_NOT_FOUND) && call_refuse(call, "snapshot");
    }
    if (!call_take_files(call, &snapshot, state)) {
        return false;
    }
    const Checkout *root = session_root(state);
    bool other_repo = *asked.repo && !text_equal(asked.repo, root->repo);
    if (other_repo || (*asked.base && !text_equal(asked.base, root->base))) {
        fail(&call->err, ERR_INVALID, "is not that of the snapshot; leave it out");
        return call_refuse(call, other_repo ? "repo" : "base");
    }
    return true;
}

bool call_session_terms(Call *call, SessionState *state, const char **title) {
    if (!access_repos(call, state)) {
        const char *field = json_at(call->body, "repos") ? "repos" : "repo";
        call->field = error_is(&call->err, ERR_REPO_DENIED) ? field : NULL;
        return false;
    }
    if (!call_string(call, "title", false, TITLE_MAX_BYTES, title)) {
        return false;
    }
    *title = **title || text_empty(state->name) ? *title : state->name;
    state->wants_title = !**title;
    return call_model(call, &state->model) && call_effort(call, state->model, &state->effort) &&
           call_budget(call, &state->budget) && call_check(call, state, &state->check) &&
           call_session_policy(call, state) && check_publishing(call, state);
}

bool create_session(Call *call, const Creation *creation, SessionState *state, Origin origin) {
    const char *title = NULL;
    if (!call_session_terms(call, state, &title) || !call_redact_session(call, state, &title)) {
        return false;
    }
    state->title = title;
    if ((!text_empty(state->submodules) && !access_record_repos(call, state)) ||
        (session_pushes(state) &&
         !identity_co_author(call->gateway->database, call->gateway->settings, creation->user,
                             call->arena, &state->co_author, &call->err)) ||
        !session_insert(call->gateway->database, creation, title, state, origin, &call->err)) {
        return false;
    }
    queue_wake(call->gateway->queue, creation->id);
    return true;
}
