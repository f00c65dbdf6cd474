/* This plays a fixed transcript, so that `outboard demo` can run every tool without a key. */
#pragma once

#include "common/pg/pool.h"
#include "services/scheduler/models/reply.h"

/* Streams into `reply` the turn that comes next in the session's conversation. */
bool scripted_reply(PgPool *database, const char *session, const ModelRequest *request,
                    ReplyDraft *reply, Error *err);
