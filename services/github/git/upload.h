/* Repositories that were uploaded. Each is unpacked for one job, and never enters a mirror. */
#pragma once

#include "services/github/git/mirror.h"

/*
 * Works as mirror_fetch does, from the blob `request->upload`. POST /v1/bundles describes its form.
 */
bool upload_fetch(const Mirrors *mirrors, const FetchRequest *request, Arena *arena,
                  FetchResult *out, Error *err);
