#include "services/driver/tools/skill.h"

#include "services/driver/survey/shelf.h"
#include "services/driver/survey/skill_file.h"
#include "services/driver/survey/survey.h"
#include "services/driver/tools/overflow.h"

#include <libgen.h>

#define EXPANDED_MAX_BYTES MIB

const Skill *skill_named(Skills skills, Slice name) {
    EACH (skill, skills) {
        if (text_empty(skill->fault) && slice_is_any_case(name, skill->name)) {
            return skill;
        }
    }
    return NULL;
}

/* Returns the folder that has its files in the sandbox, or NULL. */
static const char *fetch(Visit *visit, const Skill *skill, Buf *file, Error *err) {
    if (text_equal(skill->source, SKILL_OF_OPERATOR)) {
        return shelf_read(visit->driver, skill, file, err) ? shelf_lend(visit, skill, err) : NULL;
    }
    char *path = (char *)arena_printf(visit->arena, WORKSPACE_PATH "/%s", skill->path);
    Command command = script_command(visit->arena, "file.sh", STRINGS("load", path));
    CommandExit exit;
    if (visit_load(visit, command, SKILL_FILE_MAX_BYTES, file, &exit, err) &&
        exit_check(&exit, ERR_TOOL, err)) {
        return dirname(path);
    }
    if (error_is(err, ERR_TOO_LARGE)) {
        fail(err, ERR_TOOL, "it is over %ld KiB", SKILL_FILE_MAX_BYTES / KIB);
    }
    return NULL;
}

bool skill_load(Visit *visit, const Skill *skill, Slice arguments, Slice *out, Error *err) {
    Arena *arena = visit->arena;
    SCOPED(Buf) file = {0};
    const char *folder = fetch(visit, skill, &file, err);
    if (!folder) {
        return error_wrap(err, "cannot load the skill %s", skill->name);
    }
    SCOPED(Buf) text = {.limit = EXPANDED_MAX_BYTES};
    buf_printf(&text, "The skill %s. Its own files, and the paths that it names, are in %s.\n\n",
               skill->name, folder);
    skill_expand(
        skill_parse(&(Skill){.path = skill->path}, text_of_file(buf_slice(&file), arena), arena),
        arguments, &text);
    SCOPED(Buf) shown = {0};
    overflow_show_start(&(ToolCall){visit, arena},
                        scrub(visit->keyring->redactor, arena, buf_slice(&text)), &shown);
    *out = arena_copy(arena, buf_slice(&shown));
    return true;
}

static bool fail_unknown(Skills skills, Slice name, Error *err) {
    SCOPED(Buf) names = {0};
    EACH (skill, skills) {
        if (text_empty(skill->fault) && !skill->hidden_from_model) {
            buf_printf(&names, "%s%s", names.len ? ", " : "", skill->name);
        }
    }
    return fail(err, ERR_TOOL, "there is no skill \"%.*s\"; %s%s",
                SLICE_ARG(slice_head(name, SKILL_NAME_MAX_BYTES)),
                names.len ? "there are " : "there are none", buf_text(&names));
}

bool tool_skill(const ToolCall *call, ToolResult *result, Error *err) {
    Slice name = slice_trim(json_slice_at(call->arguments, "name"));
    slice_take_prefix(&name, S("/"));
    Skills skills;
    if (!survey_skills(call->visit, &skills, err)) {
        return false;
    }
    const Skill *skill = skill_named(skills, name);
    if (!skill) {
        return fail_unknown(skills, name, err);
    }
    if (skill->hidden_from_model) {
        return fail(err, ERR_TOOL, "only a person may use the skill %s", skill->name);
    }
    return skill_load(call->visit, skill, json_slice_at(call->arguments, "arguments"),
                      &result->output, err);
}
