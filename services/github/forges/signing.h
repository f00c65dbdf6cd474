/* The SSH key with which git signs commits. Ed25519 signs the same bytes in the same way. */
#pragma once

#include "common/base/error.h"
#include "common/base/slice.h"

/* The key is never on disk. Git and ssh-keygen inherit it as this descriptor. */
#define SIGNING_KEY_FD 3
#define SIGNING_KEY_PATH "/proc/self/fd/3"

/*
 * Takes a private key without a passphrase, in any form that pem_decode does. Returns a file in
 * memory that holds it, or -1. The error continues a sentence that begins with the key's name.
 */
int signing_key_open(Slice text, Error *err);
