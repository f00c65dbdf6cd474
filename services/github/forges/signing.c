#include "services/github/forges/signing.h"

#include "common/crypto/encoding.h"
#include "common/io/file.h"
#include "common/io/process.h"

#include <sys/mman.h>

static bool check_key(int key, Error *err) {
    SCOPED(Arena) arena = {0};
    ProcessSpec spec = {STRINGS("ssh-keygen", "-y", "-P", "", "-f", SIGNING_KEY_PATH), .cwd = "/"};
    spec.fds[SIGNING_KEY_FD] = key;
    SCOPED(ProcessOutput) output = {0};
    if (!program_find("ssh-keygen", &arena)) {
        return fail(err, ERR_NOT_FOUND, "needs ssh-keygen; install the package openssh-client");
    }
    if (!process_run(&spec, S(""), deadline_in(MINUTE_MS), &output, err)) {
        return error_wrap(err, "cannot be checked");
    }
    Slice complaint = slice_trim(buf_slice(&output.err));
    if (slice_contains(complaint, S("passphrase"))) {
        return fail(err, ERR_INVALID, "has a passphrase; remove that with `ssh-keygen -p`");
    }
    if (output.status != 0) {
        return fail(err, ERR_INVALID, "was refused by ssh-keygen: %.*s", SLICE_ARG(complaint));
    }
    if (!slice_starts_with(buf_slice(&output.out), S("ssh-ed25519 "))) {
        return fail(err, ERR_INVALID, "is not an Ed25519 key, which is the only kind that will do");
    }
    return true;
}

int signing_key_open(Slice text, Error *err) {
    SCOPED(Buf) bytes = {0};
    if (!pem_decode(&bytes, text) || !slice_starts_with(buf_slice(&bytes), S("openssh-key-v1\0"))) {
        fail(err, ERR_INVALID, "is not a private key; make one with `ssh-keygen -t ed25519 -N ''`");
        return -1;
    }
    SCOPED(Buf) pem = {0};
    buf_add(&pem, S("-----BEGIN OPENSSH PRIVATE KEY-----\n"));
    base64_encode(&pem, buf_slice(&bytes));
    buf_add(&pem, S("\n-----END OPENSSH PRIVATE KEY-----\n"));
    SCOPED(Fd) key = memfd_create("signing-key", MFD_CLOEXEC);
    /* ssh-keygen ignores a key that others could read. */
    if (key < 0 || fchmod(key, 0600) != 0) {
        fail_errno(err, "cannot be kept in memory");
        return -1;
    }
    return fd_write(key, buf_slice(&pem), err) && check_key(key, err) ? fd_steal(&key) : -1;
}
