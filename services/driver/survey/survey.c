#include "services/driver/survey/survey.h"

#include "common/base/utf8.h"
#include "common/crypto/encoding.h"
#include "services/driver/redact.h"
#include "services/driver/survey/shelf.h"
#include "services/driver/survey/skill_file.h"
#include "services/driver/tools/skill.h"

#define REPORT_MAX_BYTES (8 * MIB)
#define PATH_MAX_BYTES 300
/* They are kept in the workflow's state. */
#define NESTED_FOLDERS_MAX_BYTES (8 * KIB)
/* Enough to fill the limit even from UTF-16. */
#define FETCHED_BYTES (2 * ROOT_INSTRUCTIONS_MAX_BYTES + 4)

typedef struct {
    Visit *visit;
    ScanResult *result;
    Skills found; /* in the workspace */
    size_t folder_bytes;
} Survey;

static Slice folder_of(Slice path) {
    const char *slash = memrchr(path.data, '/', path.len);
    Slice folder = slash ? (Slice){path.data, (size_t)(slash - path.data)} : S(ROOT_FOLDER);
    slice_take_suffix(&folder, S("/.claude"));
    return slice_is(folder, ".claude") ? S(ROOT_FOLDER) : folder;
}

static Slice content_of(const Survey *survey, Slice encoded, Arena *arena) {
    SCOPED(Buf) file = {0};
    base64_decode(&file, encoded);
    return (file.len >= FETCHED_BYTES ? redact_head : scrub)(
        survey->visit->keyring->redactor, arena, text_of_file(buf_slice(&file), arena));
}

static void add_instructions(Survey *survey, Slice path, Slice encoded) {
    Arena *arena = survey->visit->arena;
    Slice folder = folder_of(path);
    slice_take_prefix(&path, S("./"));
    Slice whole = slice_trim(content_of(survey, encoded, arena));
    Slice text = utf8_head(whole, slice_is(folder, ROOT_FOLDER) ? ROOT_INSTRUCTIONS_MAX_BYTES
                                                                : NESTED_INSTRUCTIONS_MAX_BYTES);
    if (text.len && survey->result->instructions.count < SCANNED_FOLDERS_MAX) {
        *ARRAY_PUSH(arena, &survey->result->instructions) =
            (Instructions){arena_text(arena, folder), arena_text(arena, path),
                           arena_text(arena, text), text.len < whole.len};
    }
}

static void add_folder(Survey *survey, Slice folder) {
    Arena *arena = survey->visit->arena;
    bool known = slice_is(folder, ROOT_FOLDER) || !folder.len ||
                 survey->folder_bytes + folder.len > NESTED_FOLDERS_MAX_BYTES;
    for (size_t i = 0; !known && i < survey->result->folders.count; i++) {
        known = slice_is(folder, survey->result->folders.items[i]);
    }
    if (!known) {
        survey->folder_bytes += folder.len + 1;
        strings_add(arena, &survey->result->folders, arena_text(arena, folder));
    }
}

static void add_found(Survey *survey, Slice path, Slice encoded) {
    Arena *arena = survey->visit->arena;
    SCOPED(Arena) passing = {0};
    Skill *skill = ARRAY_PUSH(arena, &survey->found);
    *skill = (Skill){SKILL_OF_WORKSPACE, arena_text(arena, path)};
    skill_parse(skill, content_of(survey, encoded, &passing), arena);
}

static void take_record(Survey *survey, Slice *report) {
    Slice kind = slice_split(report, '\0');
    Slice path = slice_split(report, '\0');
    Slice encoded = slice_split(report, '\0');
    if (!path.len || path.len > PATH_MAX_BYTES || !utf8_valid(path) ||
        scrub_find(survey->visit->keyring->redactor, path)) {
        return;
    }
    if (slice_is(kind, "instructions")) {
        add_instructions(survey, path, encoded);
    } else if (slice_is(kind, "nested")) {
        add_folder(survey, folder_of(path));
    } else if (slice_is(kind, "stamp")) {
        survey->result->skills.stamp = arena_text(survey->visit->arena, path);
    } else if (slice_is(kind, "skill") && survey->found.count <= 2 * (size_t)SKILLS_MAX) {
        add_found(survey, path, encoded);
    }
}

/* The first of a name stands. Repositories often have one skill in both folders. */
static void merge(Skills *all, Skills more, const char *source, Arena *arena) {
    size_t count = 0;
    EACH (skill, more) {
        bool unwanted = !text_equal(skill->source, source) || count > SKILLS_MAX;
        EACH (earlier, *all) {
            unwanted |= text_empty(skill->fault) && text_equal(earlier->name, skill->name);
        }
        if (!unwanted) {
            const char *excess = arena_printf(arena,
                                              "it is one over the limit of %d skills; any "
                                              "after it are skipped too",
                                              SKILLS_MAX);
            *ARRAY_PUSH(arena, all) =
                ++count > SKILLS_MAX ? (Skill){source, skill->path, excess} : *skill;
        }
    }
}

static bool look(Visit *visit, const char *parts, Strings folders, ScanResult *out, Error *err) {
    Arena *arena = visit->arena;
    Redis *redis = visit->driver->queue->redis;
    const char *session = visit->job->envelope.session;
    const SkillList *cached = *parts ? skills_recall(redis, session, arena) : NULL;
    Command command =
        script_command(arena, "survey.sh",
                       STRINGS(parts, cached ? cached->stamp : "", SLICE_INT(FETCHED_BYTES).data));
    strings_extend(arena, &command.spec.argv, folders);
    command.spec.timeout_ms = MINUTE_MS;
    SCOPED(Buf) report = {0};
    CommandExit exit;
    if (!visit_load(visit, command, REPORT_MAX_BYTES, &report, &exit, err) ||
        !exit_check(&exit, ERR_TOOL, err)) {
        return false;
    }
    Survey survey = {visit, out};
    for (Slice rest = buf_slice(&report); rest.len;) {
        take_record(&survey, &rest);
    }
    if (*parts) {
        bool unchanged = cached && text_equal(cached->stamp, out->skills.stamp);
        Skills *all = &out->skills.skills;
        merge(all, unchanged ? cached->skills : survey.found, SKILL_OF_WORKSPACE, arena);
        merge(all, shelf_list(visit->driver, arena), SKILL_OF_OPERATOR, arena);
        skills_remember(redis, session, &out->skills);
    }
    return true;
}

bool survey_skills(Visit *visit, Skills *out, Error *err) {
    ScanResult result = {0};
    bool looked = look(visit, "skills", (Strings){0}, &result, err);
    *out = result.skills.skills;
    return looked;
}

/* A message may begin with a slash for other reasons, so one that names no skill is let be. */
static bool obey(Visit *visit, Slice command, ScanResult *result, Error *err) {
    Slice name = slice_head(command, strcspn(command.data, " \t\r\n"));
    const Skill *skill = skill_named(result->skills.skills, name);
    LoadedSkill loaded = {skill ? skill->name : NULL};
    if (!skill || skill->hidden_from_users) {
        return true;
    }
    if (!skill_load(visit, skill, slice_trim(slice_skip(command, name.len)), &loaded.text, err)) {
        if (!error_is(err, ERR_TOOL)) {
            return false;
        }
        redact_error(visit->keyring->redactor, err);
        loaded.text = slice_of(arena_printf(visit->arena, "Error: %s", err->message));
    }
    *ARRAY_PUSH(visit->arena, &result->loaded) = loaded;
    return true;
}

static bool work(Visit *visit, const void *job_request, void *result, Error *err) {
    const ScanRequest *request = job_request;
    const char *parts = request->whole ? "nested skills" : request->commands.count ? "skills" : "";
    if (!look(visit, parts, request->folders, result, err)) {
        return false;
    }
    EACH (command, request->commands) {
        if (!obey(visit, slice_of(*command), result, err)) {
            return false;
        }
    }
    return true;
}

bool survey_run(Job *job, const void *request, void *result, Error *err) {
    return visit_reading(job, &((const ScanRequest *)request)->sandbox, work, request, result, err);
}
