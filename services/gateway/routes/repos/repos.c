/* What a new session may be given: repositories, and their branches. */
#include "services/gateway/auth/repos.h"
#include "common/base/log.h"
#include "proto/messages/queries.h"
#include "services/gateway/app/local_repos.h"
#include "services/gateway/auth/access.h"
#include "services/gateway/routes/routes.h"
#include "services/gateway/store/grants.h"
#include "services/shared/repo.h"

#include <string.h>

#define REPOS_SHOWN_MAX 100
#define SESSIONS_RECALLED 100
#define NAME_MAX_BYTES (4 * KIB)
#define FORGE_WAIT_MS (30 * SECOND_MS)
/* A picker asks at every key, and a forge takes a request for each hundred. */
#define LISTS_KEPT_S 60
#define LIST_KEY "outboard:repos"

typedef struct {
    Call *call;
    const char *wanted;
    Strings patterns; /* what the caller has grants for */
    Strings account;  /* what their own GitHub account reaches */
    Strings shown;
    json_t *items;
    bool incomplete;
} RepoListing;

typedef bool RepoSource(Call *call, Strings *out);

static bool ask_forges(Call *call, Strings *out) {
    const RepoList *list = query_ask(&call->gateway->queries, &QUERY_REPOS, NULL,
                                     deadline_in(FORGE_WAIT_MS), call->arena, &call->err);
    *out = list ? list->repos : (Strings){0};
    return list != NULL;
}

/* A source that fails only leaves the list incomplete. */
static Strings remembered(RepoListing *listing, const char *key, int64_t kept_s,
                          RepoSource *source) {
    Call *call = listing->call;
    Redis *redis = call->gateway->queue->redis;
    OWNED(redisReply) kept =
        redis_call(redis, SLICES(S("GET"), slice_of(key)), REDIS_CALL_MS, IGNORE_ERROR);
    const RepoList *list =
        kept && kept->type == REDIS_REPLY_STRING
            ? wire_decode(call->arena, QUERY_REPOS.result, redis_slice(kept), IGNORE_ERROR)
            : NULL;
    if (list) {
        return list->repos;
    }
    RepoList fresh = {0};
    if (!source(call, &fresh.repos)) {
        log_warn("a list of repositories is incomplete: %s", call->err.message);
        listing->incomplete = true;
    } else if (fresh.repos.count && kept_s) {
        Slice encoded = wire_encode_in(call->arena, QUERY_REPOS.result, &fresh);
        redis_send(redis, SLICES(S("SET"), slice_of(key), encoded, S("EX"), SLICE_INT(kept_s)));
    }
    return fresh.repos;
}

static bool any_matches(Strings patterns, const char *repo) {
    EACH (pattern, patterns) {
        if (repo_pattern_matches(*pattern, repo)) {
            return true;
        }
    }
    return false;
}

static bool may_use(const RepoListing *listing, const char *repo, bool on_account) {
    const Caller *caller = &listing->call->caller;
    return caller->role == ROLE_ADMIN ||
           ((caller->repos.count == 0 || any_matches(caller->repos, repo)) &&
            (on_account || any_matches(listing->patterns, repo)));
}

static void offer(RepoListing *listing, const char *repo, const char *source, bool on_account) {
    Call *call = listing->call;
    /* A folder may have gone, and a forge may no longer be set up. */
    if (listing->shown.count < REPOS_SHOWN_MAX && strcasestr(repo, listing->wanted) &&
        may_use(listing, repo, on_account) && !any_matches(listing->shown, repo) &&
        repo_resolve(slice_of(repo), call->gateway->settings, call->arena, IGNORE_ERROR)) {
        strings_add(call->arena, &listing->shown, repo);
        json_array_append_new(
            listing->items,
            json_pack("{so ss}", "repo", json_text(slice_of(repo)), "source", source));
    }
}

static bool offer_recent(RepoListing *listing, bool archived) {
    Call *call = listing->call;
    StoredSessions sessions = {0};
    if (!sessions_select(call->gateway->database, call->caller.user, archived, INT64_MAX,
                         SESSIONS_RECALLED, call->arena, &sessions, &call->err)) {
        return false;
    }
    EACH (session, sessions) {
        EACH (checkout, session->state->checkouts) {
            if (!checkout->submodule && *checkout->repo) {
                offer(listing, checkout->repo, "recent",
                      any_matches(listing->account, checkout->repo));
            }
        }
    }
    return true;
}

static void offer_all(RepoListing *listing, Strings repos, const char *source, bool on_account) {
    EACH (repo, repos) {
        offer(listing, *repo, source, on_account);
    }
}

bool get_repos(Call *call) {
    const Settings *settings = call->gateway->settings;
    OWNED(json_t) items = json_array();
    RepoListing listing = {call, .items = items};
    if (!call_query_text(call, "q", NAME_MAX_BYTES, &listing.wanted) ||
        !grants_held(call->gateway->database, call->caller.user, "", false, 0, call->arena,
                     &listing.patterns, &call->err)) {
        return false;
    }
    if (!strings_have(listing.patterns, "*")) {
        const char *key = arena_printf(call->arena, LIST_KEY ":%s", call->caller.user);
        listing.account = remembered(&listing, key, min_int(LISTS_KEPT_S, settings->repo_check_s),
                                     repos_of_account);
    }
    if (!offer_recent(&listing, false) || !offer_recent(&listing, true)) {
        return false;
    }
    offer_all(&listing, listing.account, "forge", true);
    if (listing.patterns.count || call->caller.role == ROLE_ADMIN) {
        offer_all(&listing, remembered(&listing, LIST_KEY, LISTS_KEPT_S, ask_forges), "forge",
                  false);
        offer_all(&listing, local_repos_find(settings->local_repos, call->arena), "local", false);
    }
    http_respond_json(call->http, 200,
                      json_pack("{sO sb}", "repos", items, "incomplete", listing.incomplete));
    return true;
}

bool get_branches(Call *call) {
    const char *repo = NULL;
    if (!call_query_text(call, "repo", NAME_MAX_BYTES, &repo)) {
        return false;
    }
    if (!(repo = repo_resolve(slice_of(repo), call->gateway->settings, call->arena, &call->err))) {
        return call_refuse_query(call, "repo");
    }
    SessionState as_if = {.publish = PUBLISH_NONE};
    checkouts_add(&as_if.checkouts, repo, "", call->arena);
    if (!access_repos(call, &as_if)) {
        return false;
    }
    const BranchList *list =
        query_ask(&call->gateway->queries, &QUERY_BRANCHES, &(BranchLookup){repo},
                  deadline_in(FORGE_WAIT_MS), call->arena, &call->err);
    if (!list && !call->err.transient) {
        return call_refuse(call, "repo");
    }
    if (!list) {
        return false;
    }
    json_t *branches = json_array();
    EACH (branch, list->branches) {
        json_array_append_new(branches, json_string(*branch));
    }
    http_respond_json(call->http, 200,
                      json_pack("{so so so sb}", "repo", json_text(slice_of(repo)),
                                "default_branch", json_text_or_null(list->default_branch),
                                "branches", branches, "truncated", list->truncated));
    return true;
}
