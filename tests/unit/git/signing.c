#include "services/github/forges/signing.h"
#include "common/io/file.h"
#include "common/io/process.h"
#include "services/github/git/commit.h"
#include "tests/unit/support/check.h"

#define EMPTY_TREE "4b825dc642cb6eb9a060e54bf8d69288fbee4904"

static Slice shell(const char *script) {
    ProcessSpec spec = {.argv = STRINGS("sh", "-ec", script), .cwd = test_folder()};
    env_inherit(scratch, &spec.env, STRINGS("PATH"));
    SCOPED(ProcessOutput) output = {0};
    CHECK(process_run(&spec, S(""), deadline_in(MINUTE_MS), &output, problem));
    CHECK_INT(output.status, 0);
    return arena_copy(scratch, buf_slice(&output.out));
}

/* The expected commit is put together by hand, so a retry after an upgrade makes the same one. */
TEST(signing, makes_the_same_commit_however_the_key_was_pasted) {
    Slice expected = slice_trim(shell(
        "ssh-keygen -q -t ed25519 -N '' -f key; git init -q --bare repo; export GIT_DIR=repo;"
        "printf 'tree %s\\nauthor A <a@b> 7 +0000\\ncommitter A <a@b> 7 +0000\\n' " EMPTY_TREE
        " >head;"
        "printf '\\nWords\\n' >body; cat head body | ssh-keygen -Y sign -f key -n git >signature;"
        "{ cat head; printf gpgsig; sed 's/^/ /' signature; cat body; } |"
        "git hash-object -t commit --stdin"));
    EACH (form, STRINGS("cat key", "sed 's/$/\\r/' key", "sed 's/$/\\\\n/' key | tr -d '\\n'",
                        "base64 key")) {
        SCOPED(Fd) key = signing_key_open(shell(*form), problem);
        Git git = {scratch, path_join(scratch, test_folder(), "repo")};
        const char *commit = NULL;
        CHECK(key > 0 &&
              commit_make(&git, &(Author){"A", "a@b", key},
                          (CommitParts){EMPTY_TREE, NULL, "Words\n", 7}, &commit, problem));
        CHECK_TEXT(commit, expected);
    }
}

static bool opens(const char *script) {
    SCOPED(Fd) key = signing_key_open(shell(script), problem);
    return key >= 0;
}

TEST(signing, says_what_is_wrong_with_a_key) {
    CHECK_FAILS(opens("ssh-keygen -q -t ed25519 -N words -a 1 -f a; cat a"), ERR_INVALID,
                "passphrase");
    CHECK_FAILS(opens("ssh-keygen -q -t ecdsa -N '' -f b; cat b"), ERR_INVALID, "Ed25519");
    CHECK_FAILS(opens("cat a.pub"), ERR_INVALID, "not a private key");
    CHECK_FAILS(opens("ssh-keygen -q -t ed25519 -N '' -f c; head -4 c"), ERR_INVALID,
                "not a private key");
    CHECK_FAILS(opens("sed 5,6d c"), ERR_INVALID, "refused by ssh-keygen");
}
