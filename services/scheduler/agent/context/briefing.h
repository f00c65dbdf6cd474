/*
 * What an agent is told beside its task: the workspace's instructions and the skills. They are
 * looked up before its first reply of a turn, and a folder's own when a call enters that folder.
 * Each stands under a topic, so only what has changed is said again.
 */
#pragma once

#include "services/scheduler/agent/context/conversation.h"
#include "services/scheduler/agent/context/prompts.h"

#define TOPIC_INSTRUCTIONS "instructions in " /* The folder's path follows this. */
#define TOPIC_SKILLS "skills"

typedef struct {
    bool owed;        /* All of it is to be looked up. */
    Strings folders;  /* These have instructions that this turn has not asked for. */
    Strings entered;  /* The instructions of these folders are to be asked for now. */
    Strings commands; /* This is as in ScanRequest. */
    int64_t restarts;
    bool has_browser;
    bool lacks_read_only; /* The sandbox cannot run an explorer's commands. */
} Briefing;
extern const WireType WIRE_BRIEFING;

/* Notes a person's message, which may begin with the /name of a skill. */
void briefing_hear(Briefing *briefing, Slice text, Arena *arena);
/* Notes the folders that a call's arguments lead into. */
void briefing_follow(Briefing *briefing, const json_t *arguments, Arena *arena);

/* Issues a step if anything is to be looked up, and says whether it has. */
bool briefing_proceed(Conversation conversation, const AgentRole *role, Briefing *briefing);
/* Takes the outcome of that step. False if it is preparing the sandbox, to try again. */
bool briefing_take(Conversation conversation, Briefing *briefing, const Input *input);
