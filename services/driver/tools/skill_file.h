/* SKILL.md, as people really write it. All of this is pure. */
#pragma once

#include "proto/messages/skills.h"

/* A file as UTF-8 with LF line ends and no NUL, however it was saved and wherever it was cut. */
Slice text_of_file(Slice file, Arena *arena);

/*
 * Fills in a Skill that has its `path`, from text_of_file's. A broken one gets its `fault`.
 * Returns what follows the front matter.
 */
Slice skill_parse(Skill *skill, Slice text, Arena *arena);
/* Appends `body` with `arguments` in the place of $ARGUMENTS, or else after it. */
void skill_expand(Slice body, Slice arguments, Buf *out);
