/* The serving side of a sandbox's `git fetch`. */
#pragma once

#include "proto/messages/queries.h"
#include "services/github/git/mirror.h"

/* Answers one command of git's protocol, version 2, as the remote itself would just now. */
bool upload_pack_answer(Mirrors *mirrors, const GitRemote *remote, Slice command, Arena *arena,
                        OriginResult *out, Error *err);
