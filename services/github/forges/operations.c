#include "services/github/forges/operations.h"

#include "common/base/log.h"
#include "common/io/fault.h"
#include "common/io/file.h"
#include "services/github/forges/body.h"
#include "services/shared/mentions.h"
#include "services/shared/repo.h"

#include <inttypes.h>

#define TEMPLATE_MAX_BYTES (16 * KIB)
#define TEXT_MAX_BYTES (128 * KIB)

static bool is_absence(const Error *err) {
    return error_is(err, ERR_REPO_NOT_FOUND) && !err->transient;
}

bool forge_permission(Forges *forges, const PermissionRequest *request, Arena *arena,
                      PermissionResult *out, Error *err) {
    const Forge *forge = forge_of(forges, request->repo);
    Slice login = slice_of(request->login);
    out->permission = PERMISSION_NONE;
    if (!forge->api ||
        !slice_take_prefix(&login, slice_of(repo_forge_prefix(request->repo, forges->settings))) ||
        !login_valid(login)) {
        return true;
    }
    Rest rest;
    if (!forge_api(forges, request->repo, ACCESS_READ, arena, &rest, err) ||
        !forge->permission(&rest, login.data, &out->permission, err)) {
        return is_absence(err);
    }
    return true;
}

/* Leaves `*out` alone if there is none. Of several, an agent's is preferred. */
static bool find_by_head(const Forge *forge, const Rest *rest, const char *commit, PullHead *out,
                         Error *err) {
    Pulls pulls = {0};
    bool listed = forge->pulls_with(rest, commit, &pulls, err);
    EACH (pull, pulls) {
        const PullState *state = &pull->state;
        if ((text_equal(state->head_commit, commit) || text_equal(pull->trial_merge, commit)) &&
            text_equal(state->state, "open") && !state->from_fork &&
            (!out->number ||
             slice_starts_with(slice_of(state->head_branch), S(AGENT_BRANCH_PREFIX)))) {
            *out = (PullHead){state->number, state->head_commit};
        }
    }
    return listed;
}

bool forge_pull(Forges *forges, const PullLookup *lookup, Arena *arena, PullState *out,
                Error *err) {
    const Forge *forge = forge_of(forges, lookup->repo);
    Rest rest;
    Pull pull = {0};
    PullHead head = {lookup->number};
    if (!forge_api(forges, lookup->repo, ACCESS_PULL_REQUESTS, arena, &rest, err) ||
        (*lookup->commit && !find_by_head(forge, &rest, lookup->commit, &head, err))) {
        return is_absence(err);
    }
    if (!head.number || !forge->read_pull(&rest, head.number, &pull, err)) {
        return !head.number || is_absence(err);
    }
    if (head.commit && !text_equal(head.commit, pull.state.head_commit)) {
        return true; /* It has moved on since it was listed. */
    }
    /* Only a person's look can do without the head. */
    if (pull.is_preparing && !lookup->with_checks) {
        return fail_transient(err, ERR_GITHUB, "%s is still preparing the pull request",
                              rest.forge);
    }
    *out = pull.state;
    out->number = head.number;
    out->head_repo =
        *out->head_repo ? repo_beside(lookup->repo, out->head_repo, forges->settings, arena) : "";
    head.commit = out->head_commit;
    if (lookup->with_checks && object_id_valid(slice_of(head.commit))) {
        out->checks_known = forge_api(forges, lookup->repo, ACCESS_CHECKS, arena, &rest, err) &&
                            forge->checks(&rest, head, &out->checks, err);
        return out->checks_known || !err->transient;
    }
    return true;
}

/* Some plans have no drafts. The body still says how the check went, so a refusal fails nothing. */
static bool set_draft(Forges *forges, const char *repo, const Pull *pull, bool draft, Arena *arena,
                      Error *err) {
    Rest rest;
    if (forge_api(forges, repo, ACCESS_DRAFTS, arena, &rest, err) &&
        forge_of(forges, repo)->set_draft(&rest, pull, draft, err)) {
        return true;
    }
    if (err->transient || token_may_be_stale(err) || error_is(err, ERR_CANCELLED)) {
        return false;
    }
    log_warn("cannot change whether a pull request of %s is a draft: %s", repo, err->message);
    return true;
}

/* A draft's title may have a prefix of the forge's, which stays. */
static bool retitle(Forges *forges, const Rest *rest, const PullRequest *request, Pull *pull,
                    Error *err) {
    Slice prefix = slice_of(pull->state.title);
    if (!*request->former_title || !slice_take_suffix(&prefix, slice_of(request->former_title)) ||
        !(prefix.len == 0 || slice_is(prefix, forge_of(forges, request->repo)->draft_prefix))) {
        return true;
    }
    pull->state.title = arena_printf(rest->arena, "%.*s%s", SLICE_ARG(prefix), request->title);
    return forge_of(forges, request->repo)
        ->set_title(rest, pull->state.number, pull->state.title, err);
}

/*
 * Only a draft that Outboard made for a failed check is ended by a passing one. The body says which
 * those are, from before it becomes a draft until after it is ready, so that a retry knows too.
 */
static bool update(Forges *forges, const Rest *rest, const PullRequest *request, const Pull *pull,
                   const char *session, PullRequestResult *out, Error *err) {
    Arena *arena = rest->arena;
    const char *before = pull->body;
    bool is_draft = pull->state.draft;
    bool held = body_holds_draft(before);
    bool wants_draft = text_equal(request->readiness, PULL_DRAFT);
    bool wants_ready = text_equal(request->readiness, PULL_READY);
    bool is_own = is_draft && request->own_draft;
    bool may_be_ready = !wants_draft && (held || (is_own && wants_ready));
    out->own_draft = wants_draft ? is_own || held || !is_draft : is_own && !may_be_ready;
    out->stays_draft = is_draft && wants_ready && !may_be_ready;
    bool holds = request->check_failed && !wants_draft && (may_be_ready || !is_draft);
    if (is_draft && may_be_ready && !holds &&
        !set_draft(forges, request->repo, pull, false, arena, err)) {
        return false;
    }
    const char *after = body_with_check(before, "", false, arena);
    after = body_with_sections(after, request->sections, request->described_ms, session, arena);
    const char *check =
        body_with_session_links(request->check, forges->settings->public_url, session, arena);
    after = body_with_check(after, check, holds, arena);
    if (!text_equal(before, after) &&
        !forge_of(forges, request->repo)->set_body(rest, pull->state.number, after, err)) {
        return false;
    }
    return is_draft || !(holds || wants_draft) ||
           set_draft(forges, request->repo, pull, true, arena, err);
}

static bool create(const Forges *forges, const Rest *rest, const PullRequest *request, Job *job,
                   Pull *pull, Error *err) {
    FAULT_POINT("before-effect", JOB_PULL_REQUEST.kind);
    if (!job_confirm(job, &(Deadline){0}, err)) {
        return false;
    }
    PullRequest whole = *request;
    Arena *arena = rest->arena;
    const char *body = body_with_sections(body_without_marks(request->body, arena),
                                          request->sections, 0, job->envelope.session, arena);
    const char *check = body_with_session_links(request->check, forges->settings->public_url,
                                                job->envelope.session, arena);
    body = body_with_check(body, check, request->check_failed && !request->draft, arena);
    whole.body = body_with_link(body, forges->settings->public_url, job->envelope.session, arena);
    whole.draft |= request->check_failed;
    if (!forge_of(forges, request->repo)->create_pull(rest, &whole, pull, err)) {
        return false;
    }
    FAULT_POINT("after-effect", JOB_PULL_REQUEST.kind);
    return true;
}

/* This comes before the body is put together, so that its digest is of what the forge keeps. */
static PullRequest defused(const Forge *forge, PullRequest request, Arena *arena) {
    request.body = markdown_without_mentions(request.body, arena);
    request.check = markdown_without_mentions(request.check, arena);
    if (!forge->defuse) {
        return request;
    }
    Sections sections = {0};
    EACH (section, request.sections) {
        *ARRAY_PUSH(arena, &sections) = *section;
        sections.items[sections.count - 1].text = forge->defuse(section->text, arena);
    }
    request.sections = sections;
    request.body = forge->defuse(request.body, arena);
    request.check = forge->defuse(request.check, arena);
    return request;
}

/* The push has updated an open one, and the rest of its text may be somebody else's by now. */
bool forge_open_pull(Forges *forges, const PullRequest *given, Job *job, PullRequestResult *out,
                     Error *err) {
    const Forge *forge = forge_of(forges, given->repo);
    PullRequest safe = defused(forge, *given, &job->arena);
    const PullRequest *request = &safe;
    Rest rest;
    Pull pull = {.state.url = ""};
    if (!forge->api) {
        return true;
    }
    bool done = forge_api(forges, request->repo, ACCESS_PULL_REQUESTS, &job->arena, &rest, err) &&
                forge->find_pull(&rest, request->branch, &pull, err);
    if (done && pull.state.found) {
        done = retitle(forges, &rest, request, &pull, err) &&
               update(forges, &rest, request, &pull, job->envelope.session, out, err);
    } else if (done && !request->amends) {
        done = create(forges, &rest, request, job, &pull, err);
        out->own_draft = request->draft;
    }
    if (!done) {
        return error_wrap(err, "the branch %s was pushed, but its pull request could not be opened",
                          request->branch);
    }
    if (pull.state.found && !*pull.state.url) {
        return fail(err, ERR_GITHUB, "%s's answer holds no pull request", rest.forge);
    }
    out->url = pull.state.url;
    out->number = pull.state.number;
    return true;
}

bool forge_place_in_stack(Forges *forges, const StackPlace *place, Arena *arena, Error *err) {
    const Forge *forge = forge_of(forges, place->repo);
    Rest rest;
    Pull pull = {0};
    if (!forge_api(forges, place->repo, ACCESS_PULL_REQUESTS, arena, &rest, err) ||
        !forge->read_pull(&rest, place->number, &pull, err)) {
        return false;
    }
    if (!text_equal(pull.state.state, "open")) {
        return true;
    }
    const char *body = body_with_stack(pull.body, place->text, arena);
    body = body_with_issue(body, place->issue, place->closes, arena);
    if (!text_equal(body, pull.body) && !forge->set_body(&rest, place->number, body, err)) {
        return false;
    }
    if (!*place->base || text_equal(place->base, pull.state.base)) {
        return true;
    }
    return forge->set_base(&rest, place->number, place->base, err) ||
           error_wrap(err, "#%" PRId64 " could not be given the base %s", place->number,
                      place->base);
}

bool forge_merge(Forges *forges, const char *repo, int64_t number, Arena *arena, Merge *out,
                 Error *err) {
    const Forge *forge = forge_of(forges, repo);
    Rest rest;
    Pull pull = {0};
    Strings messages = {0};
    if (!forge_api(forges, repo, ACCESS_PULL_REQUESTS, arena, &rest, err) ||
        !forge->read_pull(&rest, number, &pull, err) ||
        !forge->commit_messages(&rest, number, &messages, err)) {
        return false;
    }
    if (!object_id_valid(slice_of(pull.merge_commit)) ||
        !branch_name_valid(slice_of(pull.state.base))) {
        return fail(err, ERR_GITHUB, "%s does not say how #%" PRId64 " was merged", rest.forge,
                    number);
    }
    *out = (Merge){pull.state.base, pull.merge_commit, messages, pull.base_before};
    return true;
}

/* Anybody may copy a mark that they have seen, but ours came first. */
static const Posting *posting_that_opens_with(Postings postings, const char *opener) {
    EACH (posting, postings) {
        if (slice_starts_with(slice_of(posting->text), slice_of(opener))) {
            return posting;
        }
    }
    return NULL;
}

bool forge_comment(Forges *forges, const Comment *comment, Job *job, CommentResult *out,
                   Error *err) {
    Arena *arena = &job->arena;
    const Forge *forge = forge_of(forges, comment->thread.place);
    Rest rest;
    if (!forge_api(forges, comment->thread.place, ACCESS_COMMENTS, arena, &rest, err)) {
        return false;
    }
    const char *opener = arena_printf(arena, COMMENT_OPENER "%s -->", comment->mark);
    out->id = comment->id;
    Topic topic = {comment->thread.number, comment->thread.is_issue};
    Postings earlier = {0};
    if ((!out->id && !forge->comments(&rest, topic, &earlier, err)) ||
        !job_confirm(job, &(Deadline){0}, err)) {
        return false;
    }
    const Posting *own = posting_that_opens_with(earlier, opener);
    out->id = own ? own->id : out->id;
    const char *words = markdown_without_mentions(comment->text, arena);
    const char *text = body_with_link(arena_printf(arena, "%s\n%s", opener, words),
                                      comment->is_aside ? "" : forges->settings->public_url,
                                      job->envelope.session, arena);
    bool existed = out->id != 0;
    bool written = forge->write_comment(&rest, topic, text, &out->id, err);
    FAULT_POINT("after-effect", JOB_FORGE_COMMENT.kind);
    /* Whoever deleted it does not want it back. */
    return written || (existed && is_absence(err));
}

static const char *template_among(const Forge *forge, Strings names, Arena *arena) {
    EACH (name, names) {
        if (slice_is_among(slice_of(arena_lower(arena, slice_of(*name))), forge->template_names)) {
            return *name;
        }
    }
    return NULL;
}

static bool read_template(const Forge *forge, const Rest *rest, const char *path, ForgeText *out,
                          Error *err) {
    SCOPED(Buf) bytes = {0};
    SCOPED(Buf) text = {0};
    if (!forge->read_file(rest, path, &bytes, err)) {
        return false;
    }
    if (utf8_from_file(&text, buf_slice(&bytes))) {
        out->text =
            arena_text(rest->arena, utf8_head(slice_trim(buf_slice(&text)), TEMPLATE_MAX_BYTES));
    }
    return true;
}

/* It asks only for folders that exist, since a new token's 404 takes seconds to be believed. */
bool forge_template(Forges *forges, const char *repo, Arena *arena, ForgeText *out, Error *err) {
    const Forge *forge = forge_of(forges, repo);
    Rest rest;
    Strings top = {0};
    if (!forge_api(forges, repo, ACCESS_READ, arena, &rest, err) ||
        !forge->list_folder(&rest, "", &top, err)) {
        return false;
    }
    for (size_t i = 0; i < COUNT_OF(forge->template_folders) && forge->template_folders[i]; i++) {
        const char *folder = forge->template_folders[i];
        Strings names = *folder ? (Strings){0} : top;
        Slice below = slice_of(folder);
        if (*folder && strings_have(top, arena_text(arena, slice_split(&below, '/'))) &&
            !forge->list_folder(&rest, folder, &names, err) && !is_absence(err)) {
            return false;
        }
        const char *name = template_among(forge, names, arena);
        if (name) {
            return read_template(forge, &rest, *folder ? path_join(arena, folder, name) : name, out,
                                 err);
        }
    }
    return true;
}

bool forge_review(Forges *forges, const ReviewLookup *lookup, Arena *arena, Buf *out, Error *err) {
    Slice login = slice_of(lookup->login);
    slice_take_prefix(&login, slice_of(repo_forge_prefix(lookup->repo, forges->settings)));
    Rest rest;
    LineComments comments = {0};
    if (!forge_of(forges, lookup->repo)->review) {
        return true;
    }
    if (!forge_api(forges, lookup->repo, ACCESS_PULL_REQUESTS, arena, &rest, err) ||
        !forge_of(forges, lookup->repo)
             ->review(&rest, lookup->number, login.data, &comments, err)) {
        return false;
    }
    EACH (comment, comments) {
        line_comment_write(out, *comment);
    }
    return true;
}

bool forge_failures(Forges *forges, const FailuresLookup *lookup, const Scrubber *redactor,
                    Arena *arena, ForgeText *out, Error *err) {
    const Forge *forge = forge_of(forges, lookup->repo);
    Rest rest;
    SCOPED(Buf) report = {0};
    SCOPED(Buf) text = {0};
    if (!forge_api(forges, lookup->repo, ACCESS_CHECKS, arena, &rest, err) ||
        !forge->failures(&rest, (PullHead){lookup->number, lookup->commit}, &report, err)) {
        return false;
    }
    utf8_printable(&text, scrub(redactor, arena, buf_slice(&report)));
    out->text = arena_text(arena, utf8_head(buf_slice(&text), TEXT_MAX_BYTES));
    return true;
}
