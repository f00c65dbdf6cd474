#include "services/driver/tools/skills.h"

#include "common/io/file.h"
#include "services/driver/tools/files.h"
#include "services/driver/tools/skill_file.h"

#include <libgen.h>

#define COPIED_PATH "/tmp/outboard-skills"
#define COPIED_MAX_BYTES (16 * MIB)
#define COPIED_ENTRIES_MAX 1000
#define EXPANDED_MAX_BYTES MIB

/* Lists the names in order, without hidden ones such as .git. */
static bool list_visible(const char *folder, Arena *arena, Strings *out, Error *err) {
    Strings names = {0};
    if (!folder_list(folder, arena, &names, err)) {
        return false;
    }
    EACH (name, names) {
        if (**name != '.' && utf8_valid(slice_of(*name))) {
            strings_add(arena, out, *name);
        }
    }
    strings_sort(*out);
    return true;
}

static bool read_operator_skill(const Driver *driver, const Skill *skill, Buf *out, Error *err) {
    SCOPED(Arena) arena = {0};
    out->limit = SKILL_FILE_MAX_BYTES;
    return file_read(path_join(&arena, driver->skills_dir, skill->path), out, err) ||
           fail(err, ERR_TOOL, "it cannot be read, or is over %ld KiB", SKILL_FILE_MAX_BYTES / KIB);
}

static void add_skill(const Driver *driver, const char *folder, Arena *arena, Skills *skills) {
    Strings names = {0};
    list_visible(path_join(arena, driver->skills_dir, folder), arena, &names, IGNORE_ERROR);
    EACH (name, names) {
        if (slice_is_any_case(slice_of(*name), "SKILL.md")) {
            Skill *skill = ARRAY_PUSH(arena, skills);
            *skill = (Skill){SKILL_OF_OPERATOR, path_join(arena, folder, *name)};
            SCOPED(Buf) file = {0};
            SCOPED(Arena) scratch = {0};
            Error err;
            if (read_operator_skill(driver, skill, &file, &err)) {
                skill_parse(skill, text_of_file(buf_slice(&file), &scratch), arena);
            } else {
                skill->fault = arena_text(arena, slice_of(err.message));
            }
            return;
        }
    }
}

Skills operator_skills_list(const Driver *driver, Arena *arena) {
    SkillList list = {0};
    Strings folders = {0};
    if (*driver->skills_dir && !list_visible(driver->skills_dir, arena, &folders, IGNORE_ERROR)) {
        *ARRAY_PUSH(arena, &list.skills) =
            (Skill){SKILL_OF_OPERATOR, ".", "the driver cannot read OUTBOARD_SKILLS_DIR"};
    }
    for (size_t i = 0; i < folders.count && list.skills.count <= SKILLS_MAX; i++) {
        add_skill(driver, folders.items[i], arena, &list.skills);
    }
    skills_remember(driver->queue->redis, NULL, &list);
    return list.skills;
}

/* Packs the files as skill_files.sh takes them. */
static bool pack(const char *root, Arena *arena, Buf *out) {
    Strings entries = {0};
    strings_add(arena, &entries, ".");
    for (size_t i = 0; i < entries.count; i++) {
        const char *entry = entries.items[i];
        const char *path = path_join(arena, root, entry);
        struct stat about = {0};
        Strings names = {0};
        SCOPED(Buf) file = {.limit = COPIED_MAX_BYTES};
        path_stat(path, &about);
        if ((S_ISDIR(about.st_mode) && !list_visible(path, arena, &names, IGNORE_ERROR)) ||
            (S_ISREG(about.st_mode) && !file_read(path, &file, IGNORE_ERROR)) ||
            entries.count + names.count > COPIED_ENTRIES_MAX || out->overflowed) {
            return false;
        }
        EACH (name, names) {
            strings_add(arena, &entries, path_join(arena, entry, *name));
        }
        if (S_ISREG(about.st_mode)) {
            buf_printf(out, "%s %zu %s", about.st_mode & S_IXUSR ? "program" : "plain", file.len,
                       entry);
            buf_add_byte(out, '\0');
            buf_add(out, buf_slice(&file));
        }
    }
    return !out->overflowed;
}

/* Copies the skill's files into the sandbox. Returns their folder there, or NULL. */
static const char *copy_operator_skill(SandboxStep *step, const Skill *skill, Error *err) {
    Arena *arena = step->arena;
    Slice path = slice_of(skill->path);
    const char *folder = arena_text(arena, slice_split(&path, '/'));
    SCOPED(Buf) files = {.limit = COPIED_MAX_BYTES};
    if (!pack(path_join(arena, step->driver->skills_dir, folder), arena, &files)) {
        fail(err, ERR_TOOL, "its files cannot be read, or are over %ld MiB or %d in number",
             COPIED_MAX_BYTES / MIB, COPIED_ENTRIES_MAX);
        return NULL;
    }
    const char *place = path_join(arena, COPIED_PATH, skill->name);
    Command command = script_command(arena, "skill_files.sh", STRINGS(place));
    command.input = buf_slice(&files);
    CommandExit exit;
    return step_inspect(step, command, &exit, err) && exit_check(&exit, ERR_TOOL, err) ? place
                                                                                       : NULL;
}

const Skill *skill_named(Skills skills, Slice name) {
    EACH (skill, skills) {
        if (text_empty(skill->fault) && slice_is_any_case(name, skill->name)) {
            return skill;
        }
    }
    return NULL;
}

/* Returns the folder that has its files in the sandbox, or NULL. */
static const char *fetch(SandboxStep *step, const Skill *skill, Buf *file, Error *err) {
    if (text_equal(skill->source, SKILL_OF_OPERATOR)) {
        return read_operator_skill(step->driver, skill, file, err)
                   ? copy_operator_skill(step, skill, err)
                   : NULL;
    }
    char *path = (char *)arena_printf(step->arena, WORKSPACE_PATH "/%s", skill->path);
    CommandExit exit;
    if (file_load(step, path, SKILL_FILE_MAX_BYTES, file, &exit, err) &&
        exit_check(&exit, ERR_TOOL, err)) {
        return dirname(path);
    }
    if (error_is(err, ERR_TOO_LARGE)) {
        fail(err, ERR_TOOL, "it is over %ld KiB", SKILL_FILE_MAX_BYTES / KIB);
    }
    return NULL;
}

bool skill_load(SandboxStep *step, const Skill *skill, Slice arguments, Slice *out, Error *err) {
    Arena *arena = step->arena;
    SCOPED(Buf) file = {0};
    const char *folder = fetch(step, skill, &file, err);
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
    overflow_show_start(&(ToolCall){step, arena},
                        scrub(step->keyring->redactor, arena, buf_slice(&text)), &shown);
    *out = arena_copy(arena, buf_slice(&shown));
    return true;
}
