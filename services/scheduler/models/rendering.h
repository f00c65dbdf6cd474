/*
 * A stored conversation, as one model is to be sent it. This is pure, and the same messages always
 * give the same bytes, so that each request begins with the one before.
 *
 * The system prompt is fixed at the first reply, and the system's later messages become notices.
 * Call ids are made unique and fit for any provider. Reasoning goes back only to its author, and
 * where it is bound to what came before it, only while that is unchanged.
 */
#pragma once

#include "common/base/map.h"
#include "services/scheduler/models/messages.h"
#include "services/scheduler/models/model.h"

/* What is left out of all the messages, because the provider has just refused it. */
typedef struct {
    bool pictures;
    bool reasoning;
} Omissions;

/* What a request holds. */
typedef struct {
    int64_t prefix;       /* This is as in the Message that answers the request. */
    int64_t tokens;       /* All of these are estimates. */
    int64_t talk_tokens;  /* These leave out the system prompt and the tools. */
    int64_t known_tokens; /* These go up to the model's last reply, and may be cached. */
    bool has_pictures;
    bool has_reasoning;
    bool hides_pictures; /* Pictures that came after the last reply are left out. */
} Contents;

typedef struct {
    const char *stored;
    const char *sent;
    const char *tool;
} CallId;

typedef struct {
    const char *model;
    const Dialect *dialect;
    Vision vision;
    Transcript transcript;
    Buf tools;
    TokenEstimate estimate;
    int64_t fixed_tokens;
    Contents contents;
    uint64_t hash; /* Of the system prompt, the tools, and `hashed` bytes of the messages. */
    size_t hashed;
    bool replied;
    Map used_ids;
    ARRAY(CallId) open_calls; /* These calls of the latest reply have no result yet. */
    Arena arena;
} Rendering;

void rendering_free(Rendering *rendering);
DEFINE_SCOPED(Rendering, rendering_free)

/* Whether these further messages change how earlier ones are sent, so that it must begin again. */
bool rendering_is_outdated_by(Messages messages);
/*
 * Starts a zeroed one on a whole conversation, and takes out of the messages what the model has
 * refused. Each of them must then be added. `built_in` is as in tools_describe.
 */
void rendering_begin(Rendering *rendering, const Model *model, Strings built_in, Messages messages,
                     Omissions omissions, Arena *arena);
/* Call it before loading a message's images, since a model may be unable to see them. */
void rendering_screen(Rendering *rendering, Message *message, Arena *arena);
/* Changes the message's blocks. */
void rendering_add(Rendering *rendering, Message *message, Arena *arena);

Contents rendering_contents(const Rendering *rendering);
