#include "services/github/git/submodules.h"

#include "services/shared/repo.h"

#include <string.h>

/* With the superproject itself as the folder, as git has it. */
static Slice absolute_url(Slice base, Slice url, Arena *arena) {
    if (!slice_starts_with(url, S("./")) && !slice_starts_with(url, S("../"))) {
        return url;
    }
    for (;;) {
        const char *slash = memrchr(base.data, '/', base.len);
        if (slash && slice_take_prefix(&url, S("../"))) {
            base.len = (size_t)(slash - base.data);
        } else if (!slice_take_prefix(&url, S("./"))) {
            return slice_of(arena_printf(arena, "%.*s/%.*s", SLICE_ARG(base), SLICE_ARG(url)));
        }
    }
}

/* The repository that a URL in `parent`'s .gitmodules stands for, or NULL. */
static const char *submodule_resolve(const GitRemote *parent, Slice url, const Settings *settings,
                                     Arena *arena, Error *err) {
    bool local = repo_is_local(parent->name);
    url = absolute_url(slice_of(local ? parent->name : parent->url), slice_trim(url), arena);
    bool is_path = slice_starts_with(url, S("/")) || slice_starts_with(url, S("file://"));
    if (is_path ? !local : !slice_contains(url, S(":"))) {
        fail(err, ERR_INVALID, "its URL is not that of a repository on a forge");
        return NULL;
    }
    return repo_resolve(url, settings, arena, err);
}

/* `listing` is from `git config -z`: each key, a line feed, its value and a NUL. */
static Slice setting_of(Slice listing, Slice name, const char *variable) {
    Slice found = S("");
    while (listing.len) {
        Slice value = slice_split(&listing, '\0');
        Slice key = slice_split(&value, '\n');
        found = slice_take_prefix(&key, name) && slice_is(key, variable) ? value : found;
    }
    return found;
}

/* An entry of .gitmodules counts only if the tree has a commit there. */
static bool add(const Git *git, const char *commit, const Settings *settings, Slice listing,
                Slice name, FetchResult *out, Error *err) {
    Arena *arena = git->arena;
    Slice path = setting_of(listing, name, "path");
    Slice branch = setting_of(listing, name, "branch");
    Slice entry;
    slice_take_suffix(&path, S("/"));
    if (!checkout_path_valid(path)) {
        return true;
    }
    Submodule submodule = {arena_text(arena, path)};
    if (!git_run(git, STRINGS("--literal-pathspecs", "ls-tree", commit, "--", submodule.path),
                 &entry, err)) {
        return false;
    }
    if (!slice_take_prefix(&entry, S("160000 commit "))) {
        return true;
    }
    Error fault;
    submodule.commit = arena_text(arena, slice_split(&entry, '\t'));
    submodule.branch = branch_name_valid(branch) ? arena_text(arena, branch) : "";
    if (slice_is(setting_of(listing, name, "update"), "none")) {
        fail(&fault, ERR_INVALID, ".gitmodules says `update = none`");
    } else {
        submodule.repo = submodule_resolve(git->remote, setting_of(listing, name, "url"), settings,
                                           arena, &fault);
    }
    submodule.fault = submodule.repo ? "" : arena_text(arena, slice_of(fault.message));
    *ARRAY_PUSH(arena, &out->submodules) = submodule;
    return true;
}

bool submodules_list(const Git *git, const char *commit, const Settings *settings, FetchResult *out,
                     Error *err) {
    Git exact = *git;
    exact.untrimmed = true;
    const char *file = arena_printf(git->arena, "%s:.gitmodules", commit);
    Slice listing;
    if (!git_run(git, STRINGS("ls-tree", commit, "--", ".gitmodules"), &listing, err) ||
        (listing.len &&
         !git_run(&exact, STRINGS("config", "--no-includes", "--null", "--list", "--blob", file),
                  &listing, err))) {
        return error_wrap(err, "cannot read .gitmodules");
    }
    size_t named = 0;
    for (Slice rest = listing; rest.len;) {
        Slice entry = slice_split(&rest, '\0');
        Slice name = slice_split(&entry, '\n');
        if (!slice_starts_with(name, S("submodule.")) || !slice_ends_with(name, S(".path"))) {
            continue;
        }
        /* The session says of the last one that there is no room for it. */
        if (++named > CHECKOUTS_MAX) {
            break;
        }
        slice_take_suffix(&name, S("path"));
        if (!add(git, commit, settings, listing, name, out, err)) {
            return false;
        }
    }
    return true;
}

bool submodules_link(const Git *git, const PushRequest *request, const char **tree, Error *err) {
    SCOPED(Buf) entries = {0};
    EACH (link, request->links) {
        Slice entry;
        if (*link->commit) {
            buf_printf(&entries, "160000 %s\t%s%c", link->commit, link->path, '\0');
            continue;
        }
        if (!git_run(git,
                     STRINGS("--literal-pathspecs", "ls-tree", "-z", request->base_commit, "--",
                             link->path),
                     &entry, err)) {
            return false;
        }
        buf_add(&entries, entry);
    }
    Git fed = *git;
    fed.input = buf_slice(&entries);
    Slice linked = slice_of(*tree);
    if (entries.len && (!git_run(git, STRINGS("read-tree", *tree), NULL, err) ||
                        !git_run(&fed, STRINGS("update-index", "-z", "--index-info"), NULL, err) ||
                        !git_run(git, STRINGS("write-tree"), &linked, err))) {
        return false;
    }
    *tree = linked.data;
    return true;
}
