#include "common/io/file.h"
#include "common/io/process.h"
#include "services/shared/repo.h"
#include "tests/unit/support/check.h"

#include <unistd.h>

static const char *resolved(const char *typed, const char *local_repos) {
    Settings settings = {.github_server_url = "https://forge.test", .local_repos = local_repos};
    return repo_resolve(slice_of(typed), &settings, scratch, problem);
}

static const char *folder(const char *name) {
    const char *path = path_join(scratch, test_folder(), name);
    CHECK(folder_make(path, 0700, problem));
    return path;
}

TEST(repo, is_taken_as_a_name_or_any_url_of_the_forge) {
    const char *forms[] = {
        " acme/app.js\r\n",
        "https://forge.test/acme/app.js",
        "forge.test/acme/app.js",
        "https://www.Forge.test/acme/app.js.git/",
        "git@forge.test:acme/app.js.git",
        "ssh://git@forge.test:22/acme/app.js.git",
        "https://me:token@forge.test/acme/app.js",
    };
    for (size_t i = 0; i < COUNT_OF(forms); i++) {
        CHECK_TEXT(resolved(forms[i], ""), "acme/app.js");
    }
}

TEST(repo, other_hosts_and_odd_names_are_refused) {
    const char *refused[] = {
        "",
        "acme",
        "a/b/c",
        "../app",
        "acme/..",
        "-x/app",
        "acme/a b",
        "ext::sh -c true",
        "https://other.test/acme/app",
        "https://forge.test@other.test/acme/app",
    };
    for (size_t i = 0; i < COUNT_OF(refused); i++) {
        CHECK_FAILS(resolved(refused[i], ""), ERR_INVALID, "forge.test");
    }
}

TEST(repo, a_local_one_must_really_lie_in_a_listed_folder) {
    const char *listed = folder("open");
    folder("open/app/.git");
    folder("open-not/app/.git");
    CHECK(symlink(folder("open-not/app"), path_join(scratch, listed, "link")) == 0);
    const char *list = arena_printf(scratch, "/no/such/folder:%s/", listed);
    CHECK_TEXT(resolved(arena_printf(scratch, "file://%s/./app/", listed), list),
               folder("open/app"));
    const char *refused[] = {"open/link", "open/../open-not/app", "open-not/app", "open/absent"};
    for (size_t i = 0; i < COUNT_OF(refused); i++) {
        CHECK_FAILS(resolved(path_join(scratch, test_folder(), refused[i]), list), ERR_INVALID,
                    "OUTBOARD_LOCAL_REPOS");
    }
    CHECK_FAILS(resolved(folder("open/app"), ""), ERR_INVALID, "OUTBOARD_LOCAL_REPOS");
    CHECK_FAILS(resolved(folder("open/plain"), list), ERR_INVALID, "git repository");
}

TEST(branch_name, is_valid_when_git_says_so) {
    const char *names[] = {
        "trunk", "a/b.c", "caf\xc3\xa9", "a@b", "a./b", "",         "a b",   "a..b", "a//b",
        "/a",    "a/",    "a.",          ".a",  "a/.b", "a.lock/b", "a@{1}", "a~",   "a^",
        "a:b",   "a?",    "a*",          "a[",  "a\\b", "a\n",      "a\x7f",
    };
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        const char *ref = arena_printf(scratch, "refs/heads/%s", names[i]);
        SCOPED(ProcessOutput) output = {0};
        CHECK(process_run(&(ProcessSpec){STRINGS("git", "check-ref-format", ref), .cwd = "/"},
                          S(""), deadline_in(MINUTE_MS), &output, problem));
        CHECK_TEXT(branch_name_valid(slice_of(names[i])) ? ref : "refused",
                   output.status == 0 ? ref : "refused");
    }
    CHECK(!branch_name_valid(S("--force")));
    CHECK(!branch_name_valid(S("a\0b")));
}

TEST(names, a_repository_on_gitea_is_named_by_its_url) {
    Settings settings = {.github_server_url = "https://github.com",
                         .forges[FORGE_GITEA].url = "https://git.test/tea"};
    EACH (typed, STRINGS("https://git.test/tea/acme/app", "https://GIT.test/tea/acme/app.git/",
                         "git@git.test:acme/app.git", "ssh://git@git.test:2222/acme/app")) {
        CHECK_TEXT(repo_resolve(slice_of(*typed), &settings, scratch, problem),
                   "https://git.test/tea/acme/app");
    }
    CHECK_TEXT(repo_resolve(S("https://github.com/acme/app"), &settings, scratch, problem),
               "acme/app");
    CHECK_FAILS(repo_resolve(S("https://git.test/tea/../app"), &settings, scratch, problem),
                ERR_INVALID, "owner/name");
    CHECK_FAILS(
        repo_resolve(S("https://git.test.example/tea/acme/app"), &settings, scratch, problem),
        ERR_INVALID, "forge");
    const char *pattern =
        repo_pattern_resolve(S("https://git.test/tea/acme/*"), &settings, scratch, problem);
    CHECK(repo_pattern_matches(pattern, "https://git.test/tea/acme/app"));
    CHECK(!repo_pattern_matches("acme/*", "https://git.test/tea/acme/app"));
}
