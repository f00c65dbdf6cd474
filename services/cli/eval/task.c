#include "services/cli/eval/task.h"

#include "common/base/yaml.h"
#include "common/io/file.h"
#include "proto/session/inputs.h"

#include <string.h>

#define TASKS_MAX 10000

static const char *existing(const char *folder, const char *name, Arena *arena) {
    const char *path = path_join(arena, folder, name);
    return path_stat(path, NULL) ? path : NULL;
}

static const char *task_file(const char *folder, Arena *arena) {
    const char *path = existing(folder, "task.yaml", arena);
    return path ? path : existing(folder, "task.yml", arena);
}

static json_t *read_mapping(const char *path, Error *err) {
    SCOPED(Buf) file = {.limit = 2 * PROMPT_MAX_BYTES};
    SCOPED(Buf) text = {0};
    if (!file_read(path, &file, err)) {
        return NULL;
    }
    if (!utf8_from_file(&text, buf_slice(&file))) {
        return fail_null(err, ERR_INVALID, "is not text; save it as UTF-8");
    }
    OWNED(json_t) given = yaml_to_json(buf_slice(&text), err);
    if (given && !json_is_object(given)) {
        return fail_null(err, ERR_INVALID, "must hold a `prompt` and a `check`");
    }
    return STEAL(given);
}

static bool read_fields(json_t *given, Arena *arena, EvalTask *task, Error *err) {
    OWNED(json_t) session = json_object();
    JSON_EACH_MEMBER (key, value, given) {
        const char *passed = NULL;
        EACH (field, STRINGS("repo", "base", "base_commit", "budget", "network")) {
            passed = slice_is_any_case(slice_of(key), *field) ? *field : passed;
        }
        if (passed) {
            json_object_set(session, passed, value);
        } else if (slice_is_any_case(slice_of(key), "prompt")) {
            task->prompt = arena_copy(arena, slice_trim(json_slice_at(value, "")));
        } else if (!slice_is_any_case(slice_of(key), "check")) {
            return fail(
                err, ERR_INVALID,
                "has no field \"%.50s\"; it may have prompt, check, repo, base, base_commit, "
                "budget and network",
                key);
        } else if (!check_parse(value, arena, &task->check, err)) {
            return error_wrap(err, "check");
        }
    }
    task->session = json_dump_in(arena, session);
    if (task->files && json_at(session, "repo")) {
        return fail(err, ERR_INVALID, "names a repo, and has a repo folder too");
    }
    if (!task->prompt.len || text_empty(task->check.command)) {
        return fail(err, ERR_INVALID, "must hold a `prompt` and a `check`");
    }
    return true;
}

static bool load(const char *folder, Arena *arena, EvalTasks *out, Error *err) {
    const char *path = task_file(folder, arena);
    if (!path) {
        return true;
    }
    EvalTask *task = ARRAY_PUSH(arena, out);
    *task = (EvalTask){basename(folder), .files = existing(folder, "repo", arena),
                       .hidden = existing(folder, "hidden", arena)};
    OWNED(json_t) given = read_mapping(path, err);
    if (!given || !read_fields(given, arena, task, err)) {
        return error_wrap(err, "%s", path);
    }
    return true;
}

bool eval_tasks_load(const char *folder, Arena *arena, EvalTasks *out, Error *err) {
    const char *root = path_resolve(folder, arena, err);
    Strings names = {0};
    if (!root || !load(root, arena, out, err) ||
        (out->count == 0 && !folder_list(root, arena, &names, err))) {
        return false;
    }
    if (names.count > TASKS_MAX) {
        return fail(err, ERR_TOO_LARGE, "%s has over %d entries", folder, TASKS_MAX);
    }
    strings_sort(names);
    EACH (name, names) {
        if (!load(path_join(arena, root, *name), arena, out, err)) {
            return false;
        }
    }
    if (out->count == 0) {
        return fail(err, ERR_NOT_FOUND, "neither %s nor any folder in it has a task.yaml", folder);
    }
    return true;
}
