/* What a stack's storage grows by. All content that is made here is random, and does not compress.
 */
#pragma once

#include "tests/system/support/fake_github.h"

/* The bytes of the blob store's files. */
int64_t blob_bytes(void);
/* The bytes of all git's requests to the stand-in GitHub so far, and of their answers. */
int64_t forge_bytes(void);
/* Pushes so many folders of 100 files, each of that size, to the stand-in GitHub's `trunk`. */
void trunk_add_files(int folders, int file_bytes);
/* Pushes a commit that adds a line to so many of those files, each in another folder. */
void trunk_change_files(int count);
/* Takes a turn that adds a line to a file, and so pushes if the session does. */
void turn_of_one_line(const char *session);
