#include "common/base/utf8.h"
#include "services/github/git/git.h"
#include "tests/unit/support/check.h"

TEST(git_explain, puts_the_cause_in_plain_words) {
    const struct {
        const char *complaint;
        const char *code;
        bool transient;
        const char *words;
    } cases[] = {
        {"! [remote rejected] x -> x (protected branch hook declined)", "push_refused", false,
         "the branch is protected"},
        {"! [remote rejected] x -> x (refusing to allow an App to create or update workflow)",
         ERR_WORKFLOW_REFUSED, false, "`workflows` permission"},
        {"remote: error: GH013: Repository rule violations found for refs/heads/x.\n"
         "remote: - Commits must have verified signatures.",
         "push_refused", false, "OUTBOARD_SIGNING_KEY"},
        {"remote: error: GH013: Repository rule violations found", "push_refused", false,
         "a ruleset"},
        {"! [remote rejected] x -> x (Internal Server Error)", "repo_unreachable", true, "failing"},
        {"! [rejected] x -> x (stale info)", "branch_moved", true, "the branch moved"},
        {"fatal: Authentication failed for 'URL'", ERR_UNAUTHORIZED, false, "credentials"},
        {"fatal: unable to access 'URL': The requested URL returned error: 403", ERR_FORBIDDEN,
         false, "do not allow"},
        {"fatal: repository 'URL' not found", ERR_REPO_NOT_FOUND, false, "does not exist"},
        {"fatal: unable to access 'URL': server certificate verification failed", ERR_GIT, false,
         "SSL_CERT_FILE"},
        {"fatal: unable to access 'URL': Could not resolve host", "repo_unreachable", true,
         "cannot be reached"},
        {"fatal: write error: No space left on device\nfatal: early EOF", ERR_DISK_FULL, true,
         "disk is full"},
        {"hint: try this\nfatal: a novelty\n", ERR_GIT, false, "git failed: fatal: a novelty"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        git_explain("acme/app", slice_of(cases[i].complaint), problem);
        CHECK_TEXT(problem->code, cases[i].code);
        CHECK_INT(problem->transient, cases[i].transient);
        CHECK_HAS(problem->message, cases[i].words);
        CHECK_HAS(problem->message, "acme/app: ");
    }
}

TEST(git_explain, tells_an_outage_from_a_transfer_that_breaks_and_from_silence) {
    git_explain("a/b",
                S("error: RPC failed; HTTP 502 curl 22 The requested URL returned error: 502"),
                problem);
    CHECK(problem->transient && !problem->counted && !problem->unknown_peer);
    git_explain("a/b",
                S("error: RPC failed; HTTP 413 curl 22 The requested URL returned error: 413"),
                problem);
    CHECK(problem->counted);
    git_explain("a/b", S("fatal: unable to access 'URL': Failed to connect to host port 1"),
                problem);
    CHECK(problem->unknown_peer && !problem->counted);
}

TEST(git_explain, quotes_only_so_much_and_as_text) {
    git_explain("acme/app", slice_of(repeated("\xE2\x82\xAC", 5000)), problem);
    Slice message = slice_of(problem->message);
    CHECK(utf8_valid(message) && message.len < 600);
}
