/* Vercel's programs and files, for the envoy's client. A RemoteMachine's id is Vercel's session. */
#pragma once

#include "services/driver/providers/vercel/api.h"

/* The API's limit is not published, so larger inputs go in parts. */
#define UPLOAD_MAX_BYTES (4 * MIB)

/* These are the members of a RemoteApi. */
bool vercel_follow(RemoteProgram *program, Deadline deadline, Error *err);
bool vercel_send_input(const RemoteProgram *program, Slice bytes, int64_t offset, bool last,
                       Error *err);
bool vercel_upload(const RemoteMachine *machine, const char *folder, const char *name,
                   Slice content, mode_t mode, Error *err);
bool vercel_download(const RemoteMachine *machine, const char *path, int fd, int64_t max_bytes,
                     Error *err);
