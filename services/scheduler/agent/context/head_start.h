/*
 * A new session's model is asked while its sandbox starts, with the briefing that the same user's
 * last such session had. Nothing comes of the reply until the real briefing has confirmed that.
 * What differs is then told as news, and calls that were made under other instructions do not run.
 */
#pragma once

#include "proto/messages/model_jobs.h"
#include "services/scheduler/agent/context/briefing.h"

typedef struct {
    bool ahead;       /* The sandbox is not ready yet. */
    bool busy;        /* A step that was issued in that time is still under way. */
    bool unconfirmed; /* The conversation has a recalled briefing. */
    bool asked;
    bool stopped;  /* The model has given its last words already. */
    Messages news; /* These wait for the results of the model's first calls. */
} HeadStart;
extern const WireType WIRE_HEAD_START;

/* Issues a JOB_OPENING_RECALL, if the turn that is just beginning can have a head start. */
void head_start_begin(Flow *flow, HeadStart *start, const Briefing *briefing);
void head_start_take_recall(Flow *flow, HeadStart *start, Briefing *briefing, const Input *input);
/* The repository's own file of defaults may choose these, and it has not been read yet. */
void head_start_apply_terms(const Opening *opening, ModelRequest *request);
/* Whether the repository has other instructions, or asks for another model, than were recalled. */
bool head_start_was_misled(const SessionState *session, const HeadStart *start);
void head_start_tell_news(Conversation conversation, HeadStart *start);
/* Lets later sessions recall the briefing that the session's conversation now has. */
void opening_settle(Flow *flow, const Briefing *briefing);
