#include "services/github/queries.h"

#include "common/base/utf8.h"
#include "proto/queries.h"
#include "proto/repo.h"
#include "services/github/forges/gitea/gitea.h"
#include "services/github/forges/github/auth.h"

static bool has_github(const Forges *forges) {
    return forges->app_key || *forges->settings->github_token;
}

const char *forge_in_use(const Forges *forges) {
    return has_github(forges) ? "github" : *forges->settings->gitea_url ? "gitea" : NULL;
}

static bool check_forges(void *service, const void *request, Arena *arena, void *result,
                         Error *err) {
    Forges *forges = ((Inquirer *)service)->forges;
    bool has_gitea = *forges->settings->gitea_url;
    const char *github =
        has_github(forges) || !has_gitea ? github_identify(forges, arena, err) : "";
    const char *gitea = github && has_gitea ? gitea_identify(forges, arena, err) : "";
    if (!github || !gitea) {
        return false;
    }
    *(CheckResult *)result =
        (CheckResult){arena_printf(arena, "%s%s%s", github, *github && *gitea ? "; " : "", gitea),
                      !has_github(forges) && !(has_gitea && *forges->settings->gitea_token)};
    return true;
}

static void add_repos(RepoList *list, const char *prefix, const json_t *found, Arena *arena) {
    for (size_t i = 0; i < json_array_size(found) && list->repos.count < LISTED_REPOS_MAX; i++) {
        const json_t *repo = json_array_get(found, i);
        Slice name = json_slice_at(repo, "full_name");
        if (repo_name_valid(name) && !json_is_true(json_at(repo, "archived"))) {
            strings_add(arena, &list->repos, arena_printf(arena, "%s%s", prefix, name.data));
        }
    }
}

static bool list_repos(void *service, const void *request, Arena *arena, void *result, Error *err) {
    Forges *forges = ((Inquirer *)service)->forges;
    const Settings *settings = forges->settings;
    OWNED(json_t) github = has_github(forges) ? github_repos(forges, arena, err) : json_array();
    OWNED(json_t) gitea = github && *settings->gitea_url && *settings->gitea_token
                              ? gitea_repos(forges, arena, err)
                              : json_array();
    add_repos(result, "", github, arena);
    add_repos(result, arena_printf(arena, "%s/", settings->gitea_url), gitea, arena);
    return github && gitea;
}

static bool is_offered(Slice branch) {
    return branch_name_valid(branch) && utf8_valid(branch);
}

static void add_branches(BranchList *list, Slice listing, bool own, Arena *arena) {
    while (listing.len) {
        Slice name = slice_split(&listing, '\n');
        Slice target = slice_split(&name, '\t');
        if (!slice_take_prefix(&name, S("refs/heads/")) || slice_starts_with(target, S("ref: ")) ||
            slice_starts_with(name, S(AGENT_BRANCH_PREFIX)) != own ||
            slice_is(name, list->default_branch) || !is_offered(name)) {
            continue;
        }
        if (list->branches.count == LISTED_BRANCHES_MAX) {
            list->truncated = true;
            return;
        }
        strings_add(arena, &list->branches, arena_text(arena, name));
    }
}

static bool list_branches(void *service, const void *request, Arena *arena, void *result,
                          Error *err) {
    const Inquirer *inquirer = service;
    const char *repo = ((const BranchLookup *)request)->repo;
    Remote remote;
    Slice listing;
    if (!forge_of(repo)->remote(inquirer->forges, repo, ACCESS_READ, arena, &remote, err) ||
        !git_transfer(&(Git){arena, mirror_path(inquirer->mirrors, &remote, arena), &remote},
                      "ls-remote", STRINGS("--symref"), STRINGS("HEAD", "refs/heads/*"), &listing,
                      err)) {
        return false;
    }
    BranchList *list = result;
    Slice head = slice_first_line(listing);
    list->default_branch = "";
    if (slice_take_prefix(&head, S("ref: refs/heads/")) && slice_take_suffix(&head, S("\tHEAD")) &&
        is_offered(head)) {
        list->default_branch = arena_text(arena, head);
        strings_add(arena, &list->branches, list->default_branch);
    }
    add_branches(list, listing, false, arena);
    add_branches(list, listing, true, arena);
    return true;
}

const QueryHandler FORGE_QUERIES[] = {
    {&QUERY_FORGE_CHECK, check_forges},
    {&QUERY_REPOS, list_repos},
    {&QUERY_BRANCHES, list_branches},
};
const size_t FORGE_QUERY_COUNT = COUNT_OF(FORGE_QUERIES);
