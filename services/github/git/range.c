#include "services/github/git/range.h"

#include "proto/session/git_names.h"
#include "services/github/git/scan.h"
#include "services/github/git/submodules.h"

#define SIGN_OFF "Signed-off-by: "
#define SANDBOX_COMMITTER COMMITTER_NAME " <" COMMITTER_EMAIL ">"
#define CO_AUTHOR "Co-authored-by: "
#define MESSAGE_MAX_BYTES (64 * KIB)

static bool is_trailer(Slice line) {
    size_t colon = slice_find(line, S(": "));
    return colon != NOT_FOUND && slice_is_word(slice_head(line, colon), "-");
}

/* A sign-off must name the author, and not the `committer` that the sandbox knows. */
static Slice with_trailers(const Range *range, Slice message, Slice committer) {
    const char *co_author = range->request->co_author;
    SCOPED(Buf) out = {0};
    bool ends_in_trailers = false;
    bool new_paragraph = false;
    bool credited = !*co_author;
    for (Slice rest = slice_trim(message); rest.len;) {
        Slice line = slice_split(&rest, '\n');
        Slice signer = line;
        if (slice_take_prefix(&signer, S(SIGN_OFF)) &&
            (slice_equal(signer, committer) || slice_is(signer, SANDBOX_COMMITTER))) {
            buf_printf(&out, SIGN_OFF "%s <%s>", range->author->name, range->author->email);
        } else {
            buf_add(&out, line);
        }
        buf_add_byte(&out, '\n');
        ends_in_trailers = (new_paragraph || ends_in_trailers) && is_trailer(line);
        new_paragraph = line.len == 0;
        credited |= slice_take_prefix(&line, S(CO_AUTHOR)) && slice_is(line, co_author);
    }
    if (!credited) {
        buf_printf(&out, "%s" CO_AUTHOR "%s\n", ends_in_trailers ? "" : "\n", co_author);
    }
    return arena_copy(range->git->arena, buf_slice(&out));
}

static bool make(Range *range, RangeCommit made, const char *tree, const char *author_date,
                 Error *err) {
    CommitParts parts = {tree, made.parents.count ? made.parents.items[0] : NULL, made.message.data,
                         range->request->time_s, .author_date = author_date};
    if (made.parents.count > 1) {
        parts.more_parents = (Strings){made.parents.items + 1, made.parents.count - 1};
    }
    if (!commit_make(range->git, range->author, parts, &made.commit, err)) {
        return false;
    }
    *ARRAY_PUSH(range->git->arena, &range->commits) = made;
    return true;
}

const char *range_published(const Range *range, const char *original) {
    EACH (made, range->commits) {
        if (made->original && text_equal(made->original, original)) {
            return made->commit;
        }
    }
    return original;
}

/* `entry` has a line each for the id, tree, parents, date and committer, and then the message. */
static bool remake(Range *range, Slice entry, Error *err) {
    Arena *arena = range->git->arena;
    RangeCommit made = {.original = arena_text(arena, slice_split(&entry, '\n'))};
    const char *tree = arena_text(arena, slice_split(&entry, '\n'));
    for (Slice parents = slice_split(&entry, '\n'); parents.len;) {
        const char *parent = arena_text(arena, slice_split(&parents, ' '));
        strings_add(arena, &made.parents, range_published(range, parent));
    }
    const char *date = arena_text(arena, slice_split(&entry, '\n'));
    Slice committer = slice_split(&entry, '\n');
    if (entry.len > MESSAGE_MAX_BYTES) {
        return fail(err, ERR_TOO_LARGE, "the message of commit %.12s is over %ld KiB",
                    made.original, MESSAGE_MAX_BYTES / KIB);
    }
    made.message = with_trailers(range, entry, committer);
    /* Its entries for submodules may name commits that were published under other ids. */
    return submodules_link(range->git, range->request, &tree, err) &&
           make(range, made, tree, *date ? date : NULL, err);
}

/*
 * The remote has commits that are on none of its branches, such as those of a fork's pull request.
 * It is asked about them only if some commit bears another name than the sandbox's own.
 */
static void exclude_published(const Git *git, Strings heads, Strings *args) {
    Arena *arena = git->arena;
    Strings listing = STRINGS("log", "--format=%ce");
    Strings options = STRINGS("--negotiate-only");
    EACH (head, heads) {
        strings_add(arena, &listing, *head);
        strings_add(arena, &options, arena_printf(arena, "--negotiation-tip=%s", *head));
    }
    strings_extend(arena, &listing, STRINGS("--not", "--all", "--"));
    Slice addresses = {0};
    Slice common = {0};
    git_run(git, listing, &addresses, IGNORE_ERROR);
    while (addresses.len) {
        if (!slice_is(slice_split(&addresses, '\n'), COMMITTER_EMAIL)) {
            git_transfer(git, "fetch", options, (Strings){0}, &common, IGNORE_ERROR);
            break;
        }
    }
    while (common.len) {
        strings_add(arena, args, arena_text(arena, slice_split(&common, '\n')));
    }
}

bool range_remake(Range *range, Strings heads, Error *err) {
    Strings args = STRINGS("log", "-z", "--topo-order", "--reverse", "--date=raw",
                           "--format=%H%n%T%n%P%n%ad%n%cn <%ce>%n%B", "-n",
                           SLICE_INT(RANGE_COMMITS_MAX + 1).data);
    strings_extend(range->git->arena, &args, heads);
    strings_extend(range->git->arena, &args, STRINGS("--not", "--all"));
    exclude_published(range->git, heads, &args);
    strings_add(range->git->arena, &args, "--");
    Git exact = *range->git;
    exact.untrimmed = true;
    Slice log;
    if (!git_run(&exact, args, &log, err)) {
        return false;
    }
    if (slice_count(log, S("\0")) > RANGE_COMMITS_MAX) {
        return fail(err, ERR_TOO_LARGE, "there are over %d new commits; have the agent squash some",
                    RANGE_COMMITS_MAX);
    }
    while (log.len) {
        if (!remake(range, slice_split(&log, '\0'), err)) {
            return false;
        }
    }
    return true;
}

bool range_add(Range *range, const char *tree, Strings parents, Error *err) {
    Slice message = with_trailers(range, slice_of(range->request->message), S(SANDBOX_COMMITTER));
    return make(range, (RangeCommit){.parents = parents, message}, tree, NULL, err);
}

/* A merge brings in only what none of its parents has. */
static bool scan_files(const Range *range, const RangeCommit *made, Error *err) {
    Strings parents = made->parents.count ? made->parents : STRINGS(EMPTY_TREE);
    EACH (parent, parents) {
        if (scan_commit(range->git, range->redactor, *parent, made->commit, err)) {
            return true;
        }
    }
    return false;
}

bool range_scan(const Range *range, Error *err) {
    EACH (made, range->commits) {
        const char *mark = scrub_find(range->redactor, made->message);
        if (mark && made->original) {
            return fail(err, ERR_SECRET_IN_CHANGES,
                        "the message of commit %.12s holds the value of a secret, or the mark %s "
                        "that is shown in its place; have the agent reword it",
                        made->original, mark);
        }
        if (scan_files(range, made, err)) {
            continue;
        }
        if (made->original && error_is(err, ERR_SECRET_IN_CHANGES)) {
            error_wrap(err, "commit %.12s must be rewritten, as a later one cannot hide it",
                       made->original);
        }
        return false;
    }
    return true;
}
