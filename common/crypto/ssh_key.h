/* OpenSSH's Ed25519 keys and signatures. The same bytes always get the same signature. */
#pragma once

#include "common/base/buf.h"
#include "common/base/error.h"

typedef struct SshKey SshKey;

/*
 * A private key as ssh-keygen writes it, without a passphrase. CRLF, a literal \n and base64 around
 * it are all fine. The error continues a sentence that begins with the key's name.
 */
SshKey *ssh_key_parse(Slice text, Error *err);
void ssh_key_free(SshKey *key);
DEFINE_OWNED(SshKey, ssh_key_free)

/* Appends what `ssh-keygen -Y sign -n PURPOSE` would print. */
bool ssh_sign(Buf *out, const SshKey *key, const char *purpose, Slice message, Error *err);
