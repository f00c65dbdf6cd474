#include "services/driver/providers/local/version_managers.h"

#include "common/io/file.h"

#include <glob.h>
#include <string.h>

/* Other tools, such as databases, keep their data beside their programs. */
#define LANGUAGES "{python,node,nodejs,go,golang,rust,java,maven,gradle,kotlin,ruby,bun,deno}"

typedef struct {
    const char *variable; /* It names the manager's folder, if that has been moved. */
    const char *usual;    /* This is where that is otherwise, within the home folder. */
    const char *tools;    /* This pattern matches the folders of versions within it. */
    const char *choices;  /* This file names the version in use. */
    const char *key;      /* It begins that file's line. With NULL, the tool's name does. */
} Manager;

static const Manager MANAGERS[] = {
    {"MISE_DATA_DIR", ".local/share/mise", "installs/" LANGUAGES, "~/.config/mise/config.toml"},
    {"ASDF_DATA_DIR", ".asdf", "installs/" LANGUAGES, "~/.tool-versions"},
    {"PYENV_ROOT", ".pyenv", "versions", "version", ""},
    {"NVM_DIR", ".nvm", "versions/node", "alias/default", ""},
    {"RUSTUP_HOME", ".rustup", "toolchains", "settings.toml", "default_toolchain"},
    {"SDKMAN_DIR", ".sdkman", "candidates/" LANGUAGES},
};

static Strings paths_matching(const char *folder, const char *pattern, Arena *arena) {
    SCOPED(Buf) escaped = {0};
    for (const char *at = folder; *at; at++) {
        buf_printf(&escaped, "%s%c", strchr("\\*?[]{},", *at) ? "\\" : "", *at);
    }
    buf_printf(&escaped, "/%s", pattern);
    glob_t found = {0};
    glob(buf_text(&escaped), GLOB_BRACE, NULL, &found);
    Strings paths = {0};
    for (size_t i = 0; i < found.gl_pathc; i++) {
        strings_add(arena, &paths, arena_text(arena, slice_of(found.gl_pathv[i])));
    }
    globfree(&found);
    return paths;
}

/* Returns "" unless a version of the tool is on our PATH. */
static Slice version_on_path(const char *folder) {
    EACH_PART (entry, slice_of(getenv("PATH")), ':') {
        if (slice_take_prefix(&entry, slice_of(folder)) && slice_take_prefix(&entry, S("/"))) {
            return slice_split(&entry, '/');
        }
    }
    return S("");
}

static Slice version_in_file(const Manager *manager, const char *root, const char *folder,
                             Arena *arena) {
    const char *path = *manager->choices == '~'
                           ? path_join(arena, getenv("HOME"), manager->choices + 2)
                           : path_join(arena, root, manager->choices);
    const char *key = manager->key ? manager->key : basename(folder);
    EACH_PART (line, slice_of(file_value(path, arena, IGNORE_ERROR)), '\n') {
        if (slice_take_prefix(&line, slice_of(key)) &&
            (!*key || (line.len && strchr(" \t=", line.data[0])))) {
            const char *value = line.data + strspn(line.data, " \t=[\"'");
            return (Slice){value, strcspn(value, " \t\r\n\"',]")};
        }
    }
    return S("");
}

/* "20" stands for "v20.11.1", and "stable" for "stable-x86_64-unknown-linux-gnu". */
static bool stands_for(Slice wanted, const char *version) {
    Slice rest = slice_of(version);
    slice_take_prefix(&wanted, S("v"));
    slice_take_prefix(&rest, S("v"));
    return wanted.len && slice_take_prefix(&rest, wanted) &&
           (!rest.len || strchr(".-", rest.data[0]));
}

static void choose_version(ManagedTool *tool, Slice wanted, Arena *arena) {
    const char *chosen = NULL;
    Strings versions = paths_matching(tool->folder, "*", arena);
    EACH (version, versions) {
        Strings bins = paths_matching(*version, "{toolchains/*/,go/,,*/}bin", arena);
        bool fits = stands_for(wanted, basename(*version));
        if (bins.count && (!chosen || fits > tool->in_use ||
                           (fits == tool->in_use && strverscmp(*version, chosen) > 0))) {
            chosen = *version;
            tool->bin = bins.items[0];
            tool->in_use = fits;
        }
    }
}

ManagedTools managed_tools_find(Arena *arena) {
    ManagedTools tools = {0};
    const char *home = getenv("HOME");
    for (const Manager *manager = MANAGERS; home && manager < MANAGERS + COUNT_OF(MANAGERS);
         manager++) {
        const char *moved = getenv(manager->variable);
        Slice named = slice_of(text_empty(moved) ? path_join(arena, home, manager->usual) : moved);
        slice_take_suffix(&named, S("/"));
        const char *root = arena_text(arena, named);
        if (*root != '/') {
            continue;
        }
        Strings folders = paths_matching(root, manager->tools, arena);
        EACH (folder, folders) {
            const char *real = path_resolve(*folder, arena, IGNORE_ERROR);
            ManagedTool tool = {*folder, real};
            Slice wanted = version_on_path(*folder);
            if (!wanted.len) {
                wanted = manager->choices ? version_in_file(manager, root, *folder, arena)
                                          : S("current");
            }
            choose_version(&tool, wanted, arena);
            if (tool.real && tool.bin) {
                *ARRAY_PUSH(arena, &tools) = tool;
            }
        }
    }
    return tools;
}

Strings managed_tool_paths(const ManagedTool *tool, const char *pattern, Arena *arena) {
    Strings paths = {0};
    Strings found = paths_matching(tool->real, path_join(arena, "{*,.[!.]*}", pattern), arena);
    EACH (path, found) {
        if (text_equal(path_resolve(*path, arena, IGNORE_ERROR), *path)) {
            strings_add(arena, &paths,
                        arena_printf(arena, "%s%s", tool->folder, *path + strlen(tool->real)));
        }
    }
    return paths;
}
