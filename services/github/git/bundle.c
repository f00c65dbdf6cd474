#include "services/github/git/bundle.h"

#include "common/io/file.h"

#include <fcntl.h>
#include <inttypes.h>

#define BRANCH_REF "refs/outboard/branch"
#define HEAD_REF "refs/outboard/head"
/* Less than this is sooner sent again than unpacked by itself. */
#define LINK_MIN_BYTES (256 * KIB)

typedef struct {
    const Mirrors *mirrors;
    const FetchRequest *request;
    const char *default_branch;
    const char *chains; /* This folder of the mirror has a file for each base's chain. */
    Git git;
    Strings tips; /* These commits are wanted. */
    FetchResult *result;
} Bundling;

static void name_commit(Buf *updates, const char *ref, const char *commit) {
    if (*commit && !text_equal(commit, EMPTY_TREE)) {
        buf_printf(updates, "update %s %s\n", ref, commit);
    } else {
        buf_printf(updates, "delete %s\n", ref);
    }
}

/* Only refs can be bundled, so the commits get names of ours. */
static bool name_commits(const Git *git, const FetchResult *result, Error *err) {
    SCOPED(Buf) updates = {0};
    name_commit(&updates, BUNDLE_REF, result->commit);
    name_commit(&updates, HEAD_REF, result->base_head);
    name_commit(&updates, BRANCH_REF, result->branch_commit);
    Git naming = *git;
    naming.input = buf_slice(&updates);
    return git_run(&naming, STRINGS("update-ref", "--stdin"), NULL, err);
}

/* The commits that look like roots only because their parents were not fetched. */
static bool find_boundary(const Git *git, Strings *out, Error *err) {
    SCOPED(Buf) shallow = {0};
    Slice roots;
    if (!file_read(path_join(git->arena, git->folder, "shallow"), &shallow, err)) {
        return error_is(err, ERR_NOT_FOUND);
    }
    if (!git_run(git, STRINGS("rev-list", "--max-parents=0", "--glob=refs/outboard"), &roots,
                 err)) {
        return false;
    }
    while (roots.len) {
        Slice root = slice_split(&roots, '\n');
        if (slice_contains(buf_slice(&shallow), root)) {
            strings_add(git->arena, out, arena_text(git->arena, root));
        }
    }
    return true;
}

static bool list_tags(const Bundling *bundling, const char *format, Slice *out, Error *err) {
    Git listing = bundling->git;
    listing.untrimmed = true;
    return git_run(
        &listing, STRINGS("for-each-ref", format, "--merged", bundling->tips.items[0], "refs/tags"),
        out, err);
}

/* The blob has `header`, and then what git prints. */
static bool save(Bundling *bundling, Slice header, Strings args, Slice input, int64_t *size,
                 Error *err) {
    Git git = bundling->git;
    const char *path = mirrors_scratch_path(bundling->mirrors, git.arena);
    SCOPED(Fd) file = file_open(path, O_WRONLY | O_CREAT | O_EXCL, 0600, err);
    git.input = input;
    git.output_fd = file;
    struct stat status = {0};
    bool made = file >= 0 && fd_write(file, header, err) && git_run(&git, args, NULL, err) &&
                path_stat(path, &status);
    *size = status.st_size;
    bundling->result->bundle =
        made ? blob_save_file(bundling->mirrors->blobs, path, git.arena, err) : NULL;
    path_remove(path, IGNORE_ERROR);
    return bundling->result->bundle != NULL;
}

/* `git bundle` says which commits the checkout must have, and the checkout says if it does not. */
static bool bundle_news(Bundling *bundling, Error *err) {
    Git git = bundling->git;
    Strings haves = bundling->request->haves;
    Strings missing;
    if (!git_missing(&git, haves, &missing, err)) {
        return false;
    }
    SCOPED(Buf) revisions = {0};
    EACH (have, haves) {
        if (!strings_have(missing, *have)) {
            buf_printf(&revisions, "^%s\n", *have);
        }
    }
    git.input = buf_slice(&revisions);
    Slice newest;
    if (!git_run(&git, STRINGS("rev-list", "-1", "--glob=refs/outboard", "--stdin"), &newest,
                 err)) {
        return false;
    }
    Slice tags;
    if (newest.len == 0 || !list_tags(bundling, "--format=%(refname)", &tags, err)) {
        return newest.len == 0;
    }
    buf_add(&revisions, tags);
    return save(bundling, S(""),
                STRINGS("bundle", "create", "--quiet", "-", "--glob=refs/outboard", "--stdin"),
                buf_slice(&revisions), &(int64_t){0}, err);
}

/* What a mirror remembers of the bundles that new checkouts of one base have had. */
typedef struct {
    Strings shallow; /* The links are of use only while the history ends here. */
    BundleLinks links;
} Chain;
static const WireField CHAIN_FIELDS[] = {
    FIELD("shallow", Chain, shallow),
    ARRAY_FIELD("links", Chain, links, WIRE_BUNDLE_LINK),
};
static const WireType WIRE_CHAIN = WIRE_TYPE(Chain, CHAIN_FIELDS);

static const char *chain_path(const Bundling *bundling, const char *base) {
    Arena *arena = bundling->git.arena;
    return path_join(arena, bundling->chains, sha256_hex(slice_of(base), arena));
}

/* Whether the first links bring no commit that is not wanted, such as one that was pushed away. */
static bool are_wanted(const Bundling *bundling, BundleLinks links) {
    Arena *arena = bundling->git.arena;
    Strings args = STRINGS("rev-list", "-1");
    EACH (link, links) {
        strings_extend(arena, &args, link->tips);
    }
    strings_extend(arena, &args, STRINGS("--not", "--glob=refs/outboard"));
    Slice unwanted;
    return git_run(&bundling->git, args, &unwanted, IGNORE_ERROR) && unwanted.len == 0;
}

/* Returns as many of a chain's first links as are of use, and keeps them from collection. */
static BundleLinks find_links(const Bundling *bundling, const char *base) {
    Arena *arena = bundling->git.arena;
    SCOPED(Buf) stored = {0};
    const Chain *chain = file_read(chain_path(bundling, base), &stored, IGNORE_ERROR)
                             ? wire_decode(arena, &WIRE_CHAIN, buf_slice(&stored), IGNORE_ERROR)
                             : NULL;
    if (!chain || !slice_equal(git_lines(chain->shallow, arena),
                               git_lines(bundling->result->shallow, arena))) {
        return (BundleLinks){0};
    }
    BundleLinks links = chain->links;
    /* A full chain begins again after its first link, which has most of the history. */
    links.count = links.count < BUNDLE_LINKS_MAX ? links.count : 1;
    while (links.count && !are_wanted(bundling, links)) {
        links.count--;
    }
    BundleLinks kept = {0};
    EACH (link, links) {
        if (!blob_renew(bundling->mirrors->blobs, link->bundle)) {
            break;
        }
        *ARRAY_PUSH(arena, &kept) = *link;
    }
    return kept;
}

static void add_link(const Bundling *bundling) {
    const FetchResult *result = bundling->result;
    Arena *arena = bundling->git.arena;
    Chain chain = {result->shallow};
    EACH (link, result->links) {
        if (slice_equal(git_lines(link->tips, arena), git_lines(bundling->tips, arena))) {
            return; /* The new bundle is large only for its tags. */
        }
        *ARRAY_PUSH(arena, &chain.links) = *link;
    }
    *ARRAY_PUSH(arena, &chain.links) = (BundleLink){result->bundle, bundling->tips};
    if (folder_make(bundling->chains, 0700, IGNORE_ERROR)) {
        file_replace(chain_path(bundling, result->base), wire_encode_in(arena, &WIRE_CHAIN, &chain),
                     0600, FILE_SURVIVES_CRASH, IGNORE_ERROR);
    }
}

/* `git bundle` would leave out a tag whose commit is in a link, and would refuse to be empty. */
static bool bundle_all(Bundling *bundling, Error *err) {
    FetchResult *result = bundling->result;
    bool chained = bundling->request->chained;
    Slice tags;
    if (!list_tags(bundling, "--format=%(objectname) %(refname)", &tags, err)) {
        return false;
    }
    if (bundling->request->new_chain) {
        path_remove(bundling->chains, IGNORE_ERROR);
    }
    if (chained) {
        result->links = find_links(bundling, result->base);
    }
    if (chained && !result->links.count && !text_equal(result->base, bundling->default_branch)) {
        result->links = find_links(bundling, bundling->default_branch);
    }
    SCOPED(Buf) header = {0};
    SCOPED(Buf) revisions = {0};
    buf_add(&header, S("# v2 git bundle\n"));
    EACH (link, result->links) {
        EACH (tip, link->tips) {
            buf_printf(&header, "-%s\n", *tip);
            buf_printf(&revisions, "^%s\n", *tip);
        }
    }
    buf_printf(&header, "%s " BUNDLE_REF "\n%.*s\n", bundling->tips.items[0], SLICE_ARG(tags));
    buf_add(&revisions, git_lines(bundling->tips, bundling->git.arena));
    EACH_PART (tag, tags, '\n') {
        Slice id = slice_split(&tag, ' ');
        buf_printf(&revisions, "%.*s\n", SLICE_ARG(id));
    }
    int64_t size = 0;
    if (!save(bundling, buf_slice(&header),
              STRINGS("pack-objects", "--quiet", "--revs", "--thin", "--delta-base-offset",
                      "--stdout"),
              buf_slice(&revisions), &size, err)) {
        return false;
    }
    if (chained && size >= LINK_MIN_BYTES) {
        add_link(bundling);
    }
    return true;
}

/* A history is cut short by fetching it, from the mirror into a repository made for the purpose. */
static bool bundle_to_depth(Bundling *bundling, int64_t depth, Error *err) {
    Git *git = &bundling->git;
    GitRemote mirror = {git->remote->name, git->folder};
    Git whole = *git;
    *git = (Git){git->arena, mirrors_scratch_path(bundling->mirrors, git->arena), &mirror};
    Strings options =
        STRINGS("--quiet", "--no-tags", arena_printf(git->arena, "--depth=%" PRId64, depth));
    bool done = git_init(git, err) &&
                git_transfer(git, "fetch", options, STRINGS("+refs/outboard/*:refs/outboard/*"),
                             NULL, err) &&
                find_boundary(git, &bundling->result->shallow, err) && bundle_all(bundling, err);
    path_remove(git->folder, IGNORE_ERROR);
    *git = whole;
    return done;
}

bool bundle_make(const Mirrors *mirrors, const Git *git, const FetchRequest *request,
                 const char *default_branch, FetchResult *result, Error *err) {
    Bundling bundling = {mirrors,        request,
                         default_branch, path_join(git->arena, git->folder, "chains"),
                         *git,           .result = result};
    EACH (tip, STRINGS(result->branch_commit, result->commit, result->base_head)) {
        if (**tip && !text_equal(*tip, EMPTY_TREE) && !strings_have(bundling.tips, *tip)) {
            strings_add(git->arena, &bundling.tips, *tip);
        }
    }
    if (bundling.tips.count == 0) {
        return true;
    }
    if (!name_commits(git, result, err)) {
        return false;
    }
    if (mirrors->settings->clone_depth && !request->haves.count) {
        return bundle_to_depth(&bundling, mirrors->settings->clone_depth, err);
    }
    return find_boundary(git, &result->shallow, err) &&
           (request->haves.count ? bundle_news : bundle_all)(&bundling, err);
}

bool bundle_renew(const Mirrors *mirrors, const FetchResult *result) {
    EACH (link, result->links) {
        if (!blob_renew(mirrors->blobs, link->bundle)) {
            return false;
        }
    }
    return !*result->bundle || blob_renew(mirrors->blobs, result->bundle);
}
