#include "services/gateway/app/local_repos.h"

#include "common/base/utf8.h"
#include "common/io/file.h"
#include "common/io/offload.h"

#define DEPTH_MAX 3
#define ENTRIES_MAX 20000

typedef struct {
    const char *folders;
    Arena *arena;
    size_t entries;
    Strings found;
} FolderSearch;

static bool has(const char *folder, const char *name, Arena *arena) {
    return path_stat(path_join(arena, folder, name), NULL);
}

static void add_subfolders(FolderSearch *search, const char *folder, Strings *out) {
    Strings names = {0};
    folder_list(folder, search->arena, &names, IGNORE_ERROR);
    strings_sort(names);
    for (size_t i = 0; i < names.count && search->entries++ < ENTRIES_MAX; i++) {
        const char *name = names.items[i];
        const char *path = path_join(search->arena, folder, name);
        struct stat entry;
        if (*name != '.' && utf8_valid(slice_of(name)) && lstat(path, &entry) == 0 &&
            S_ISDIR(entry.st_mode)) {
            strings_add(search->arena, out, path);
        }
    }
}

static bool walk(void *arg, Error *err) {
    FolderSearch *search = arg;
    Arena *arena = search->arena;
    Strings level = {0};
    for (Slice rest = slice_of(search->folders); rest.len;) {
        const char *folder =
            path_resolve(arena_text(arena, slice_trim(slice_split(&rest, ':'))), arena, err);
        if (folder) {
            strings_add(arena, &level, folder);
        }
    }
    for (int depth = 0; level.count; depth++) {
        Strings below = {0};
        EACH (folder, level) {
            if (has(*folder, ".git", arena) ||
                (has(*folder, "objects", arena) && has(*folder, "HEAD", arena))) {
                strings_add(arena, &search->found, *folder);
            } else if (depth < DEPTH_MAX && search->entries < ENTRIES_MAX) {
                add_subfolders(search, *folder, &below);
            }
        }
        level = below;
    }
    return true;
}

Strings local_repos_find(const char *folders, Arena *arena) {
    FolderSearch search = {folders, arena};
    offload(walk, &search, IGNORE_ERROR);
    return search.found;
}
