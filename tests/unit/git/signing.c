#include "common/crypto/ssh_key.h"
#include "common/io/process.h"
#include "tests/unit/support/check.h"

static Slice shell(const char *script) {
    ProcessSpec spec = {.argv = STRINGS("sh", "-ec", script), .cwd = test_folder()};
    env_inherit(scratch, &spec.env, STRINGS("PATH"));
    SCOPED(ProcessOutput) output = {0};
    CHECK(process_run(&spec, S(""), deadline_in(MINUTE_MS), &output, problem));
    CHECK_INT(output.status, 0);
    return arena_copy(scratch, buf_slice(&output.out));
}

TEST(signing, gives_the_very_bytes_that_ssh_keygen_does_however_the_key_was_pasted) {
    Slice theirs = shell(
        "ssh-keygen -q -t ed25519 -N '' -f key; echo text | ssh-keygen -Y sign -f key -n git");
    EACH (form, STRINGS("cat key", "sed 's/$/\\r/' key", "sed 's/$/\\\\n/' key | tr -d '\\n'",
                        "base64 key")) {
        OWNED(SshKey) key = ssh_key_parse(shell(*form), problem);
        SCOPED(Buf) ours = {0};
        CHECK(key && ssh_sign(&ours, key, "git", S("text\n"), problem));
        CHECK_TEXT(ours, theirs);
    }
}

TEST(signing, says_what_is_wrong_with_a_key) {
    CHECK_FAILS(ssh_key_parse(shell("ssh-keygen -q -t ed25519 -N words -a 1 -f a; cat a"), problem),
                ERR_INVALID, "passphrase");
    CHECK_FAILS(ssh_key_parse(shell("ssh-keygen -q -t ecdsa -N '' -f b; cat b"), problem),
                ERR_INVALID, "Ed25519");
    CHECK_FAILS(ssh_key_parse(shell("cat a.pub"), problem), ERR_INVALID, "not a private key");
    CHECK_FAILS(ssh_key_parse(shell("ssh-keygen -q -t ed25519 -N '' -f c; head -4 c"), problem),
                ERR_INVALID, "");
}
