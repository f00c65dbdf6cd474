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
         "push_refused", false, "`workflows` permission"},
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

TEST(git_explain, quotes_only_so_much_and_as_text) {
    git_explain("acme/app", slice_of(repeated("\xE2\x82\xAC", 5000)), problem);
    Slice message = slice_of(problem->message);
    CHECK(utf8_valid(message) && message.len < 600);
}
