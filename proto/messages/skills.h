/* What is known of a skill without loading it, and the copy of that in Redis. See
 * docs/use/agent.md.
 */
#pragma once

#include "common/base/json.h"
#include "common/queue/job.h"

#define SKILL_NAME_MAX_BYTES 64
#define SKILLS_MAX 100 /* Each source may have this many. */

#define SKILL_OF_WORKSPACE "workspace"
#define SKILL_OF_OPERATOR "operator"

typedef struct {
    const char *source;
    const char *path;  /* This is the path of its SKILL.md, within its source. */
    const char *fault; /* If this says why the skill is skipped, the rest is empty. */
    const char *name;
    const char *description;
    const char *argument_hint;
    bool hidden_from_model;
    bool hidden_from_users;
} Skill;
typedef ARRAY(Skill) Skills;

typedef struct {
    const char *stamp; /* It changes when one of the workspace's SKILL.md files does. */
    Skills skills;
} SkillList;
extern const WireType WIRE_SKILL_LIST;

/* Gives {skills, skipped}, as the API and the event `skills.listed` have them. */
json_t *skills_json(Skills skills);

/* The list of a session; or, if that is NULL, of the operator alone. A miss is NULL. */
const SkillList *skills_recall(Redis *redis, const char *session, Arena *arena);
void skills_remember(Redis *redis, const char *session, const SkillList *list);
void skills_forget(Redis *redis, const char *session);
