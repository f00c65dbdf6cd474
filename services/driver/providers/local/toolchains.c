#include "services/driver/providers/local/toolchains.h"

#include "common/base/asset.h"
#include "common/base/log.h"
#include "common/io/file.h"
#include "common/io/offload.h"
#include "services/driver/providers/local/certificates.h"
#include "services/driver/providers/provider.h"

#include <string.h>

#define OWN_PROGRAMS "/run/outboard/bin"
#define PNPM_HOME HOME_PATH "/.local/share/pnpm"
#define GEM_HOME HOME_PATH "/.gem"
/* What package managers install comes first, so that they can replace what the host has. */
#define FIRST_ON_PATH                                                                   \
    HOME_PATH "/.local/bin:" HOME_PATH "/.cargo/bin:" HOME_PATH "/go/bin:" GEM_HOME     \
              "/bin:" PNPM_HOME ":" PNPM_HOME "/bin:" HOME_PATH "/.yarn/bin:" HOME_PATH \
              "/.bun/bin:" OWN_PROGRAMS
#define SYSTEM_PATH "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin:/usr/local/go/bin"
#define UNREACHABLE \
    "%s lies below a folder that only root may enter, and this root may not mount; move it"

extern const Assets DRIVER_ASSETS;

/* Places below /usr where people keep configuration and checkouts. */
static const char *const HIDDEN[] = {"/usr/local/etc", "/usr/local/var", "/usr/local/src",
                                     "/usr/src", "/usr/etc"};

typedef struct {
    Strings folders; /* These are all that is shared, but for the version managers' folders. */
    Strings before;  /* These go before the system's on PATH. */
    Strings after;
} Shared;

static void add(Jail *jail, Strings args) {
    strings_extend(&jail->arena, &jail->host_args, args);
}

static const char *joined(Strings parts, Arena *arena) {
    SCOPED(Buf) text = {0};
    EACH (part, parts) {
        buf_printf(&text, "%s%s", text.len ? ":" : "", *part);
    }
    return arena_text(arena, buf_slice(&text));
}

/* Lets bubblewrap find a resolved path under the sandboxes' account. */
static bool reach(Jail *jail, const char *path, Error *err) {
    if (!jail->account.uid) {
        return true;
    }
    if (!account_can_reach(path)) {
        return fail(err, ERR_MISCONFIGURED, UNREACHABLE, path);
    }
    strings_add(&jail->arena, &jail->account.others, path);
    return true;
}

static void hide(Jail *jail, const char *path, Strings shared) {
    const char *real = path_resolve(path, &jail->arena, IGNORE_ERROR);
    EACH (folder, shared) {
        if (real && path_within(real, *folder)) {
            add(jail, STRINGS("--tmpfs", real, "--remount-ro", real));
            return;
        }
    }
}

static bool share_listed(Jail *jail, const char *listed, Shared *shared, Error *err) {
    Arena *arena = &jail->arena;
    const char *folder = path_resolve(listed, arena, err);
    if (!folder || !reach(jail, folder, err)) {
        return false;
    }
    struct stat status;
    if (jail->account.uid && path_stat(folder, &status) && !(status.st_mode & S_IXOTH)) {
        return fail(err, ERR_MISCONFIGURED, "sandboxes may not enter %s; run chmod o+rx on it",
                    folder);
    }
    add(jail, STRINGS("--ro-bind", folder, folder));
    strings_add(arena, &shared->folders, folder);
    strings_add(arena, &shared->before, path_join(arena, folder, "bin"));
    return true;
}

static bool can_share(Jail *jail, const ManagedTool *tool, Error *err) {
    struct stat status;
    if (path_within(tool->folder, HOME_PATH) || path_within(tool->folder, WORKSPACE_PATH)) {
        return fail(err, ERR_MISCONFIGURED, "a sandbox's own files are in its place");
    }
    if (jail->account.uid && path_stat(tool->real, &status) && !(status.st_mode & S_IXOTH)) {
        return fail(err, ERR_MISCONFIGURED, "only root may enter it");
    }
    return reach(jail, tool->real, err);
}

static void share_managed(Jail *jail, Shared *shared) {
    Arena *arena = &jail->arena;
    Strings folders = {0};
    ManagedTools found = managed_tools_find(arena);
    EACH (tool, found) {
        Error err;
        if (!can_share(jail, tool, &err)) {
            log_warn("sandboxes do not get %s: %s", tool->folder, err.message);
            continue;
        }
        add(jail, STRINGS("--ro-bind-try", tool->real, tool->folder));
        *ARRAY_PUSH(arena, &jail->managed) = *tool;
        strings_add(arena, &folders, tool->folder);
        strings_add(arena, tool->in_use ? &shared->before : &shared->after, tool->bin);
    }
    /* A set-up looks in these for the version that its project names. */
    if (folders.count) {
        add(jail, STRINGS("--setenv", "OUTBOARD_HOST_VERSIONS", joined(folders, arena)));
    }
}

static void share_micromamba(Jail *jail) {
    Arena *arena = &jail->arena;
    Error err;
    const char *found = program_find("micromamba", arena);
    const char *real = found ? path_resolve(found, arena, &err) : NULL;
    if (real && reach(jail, real, &err)) {
        Strings args = STRINGS("--ro-bind-try", real, (OWN_PROGRAMS "/micromamba"));
        add(jail, args);
        strings_extend(arena, &jail->image_args, args);
    } else if (found) {
        log_warn("sandboxes do not get micromamba: %s", err.message);
    }
}

static bool wrap_corepack(Jail *jail, const char *search_path, const char *folder, Error *err) {
    Arena *arena = &jail->arena;
    EACH_PART (bin, slice_of(search_path), ':') {
        if (path_stat(arena_printf(arena, "%.*s/corepack", SLICE_ARG(bin)), NULL)) {
            const char *wrapper = path_join(arena, folder, "corepack");
            add(jail, STRINGS("--ro-bind", wrapper, (OWN_PROGRAMS "/corepack")));
            return file_replace(wrapper, asset_get(&DRIVER_ASSETS, "corepack.sh"), 0755,
                                FILE_SURVIVES_CRASH, err);
        }
    }
    return true;
}

bool toolchains_share(Jail *jail, const Settings *settings, const char *folder, Error *err) {
    Arena *arena = &jail->arena;
    Shared shared = {0};
    strings_add(arena, &shared.folders, "/usr");
    bool managed = true;
    EACH_PART (part, slice_of(settings->sandbox_toolchains), ':') {
        const char *listed = arena_text(arena, slice_trim(part));
        if (text_equal(listed, "none")) {
            managed = false;
        } else if (!share_listed(jail, listed, &shared, err)) {
            return error_wrap(err, "OUTBOARD_SANDBOX_TOOLCHAINS");
        }
    }
    if (managed) {
        share_managed(jail, &shared);
    }
    share_micromamba(jail);
    /* Ours first, as it may lie within one of the others. */
    hide(jail, settings->blob_dir, shared.folders);
    hide(jail, settings->data_dir, shared.folders);
    for (size_t i = 0; i < COUNT_OF(HIDDEN); i++) {
        hide(jail, HIDDEN[i], shared.folders);
    }
    jail->shared_folders = shared.folders;

    strings_add(arena, &shared.before, SYSTEM_PATH);
    strings_extend(arena, &shared.before, shared.after);
    const char *search_path = joined(shared.before, arena);
    strings_extend(arena, &jail->shared_args, STRINGS("--setenv", "PNPM_HOME", (PNPM_HOME)));
    strings_extend(arena, &jail->image_args,
                   STRINGS("--setenv", "PATH", (FIRST_ON_PATH ":" SYSTEM_PATH)));
    /* The host's folders are read-only. npm's prefix is in a file, as nvm refuses the variable. */
    add(jail, STRINGS("--setenv", "PATH", arena_printf(arena, FIRST_ON_PATH ":%s", search_path),
                      "--setenv", "GEM_HOME", (GEM_HOME), "--setenv", "NPM_CONFIG_GLOBALCONFIG",
                      "/etc/npmrc"));
    jail->blank = path_join(arena, folder, "blank");
    return file_replace(jail->blank, S(""), 0644, FILE_SURVIVES_CRASH, err) &&
           file_replace(arena_printf(arena, "%s.xml", jail->blank), S("<settings/>\n"), 0644,
                        FILE_SURVIVES_CRASH, err) &&
           wrap_corepack(jail, search_path, folder, err);
}

typedef struct {
    const Jail *jail;
    Arena *arena;
    Strings *args;
} Covering;

static void cover(const Covering *covering, const char *path) {
    struct stat status;
    if (lstat(path, &status) != 0 || S_ISLNK(status.st_mode)) {
        return;
    }
    /* Maven refuses an empty file of settings. */
    const char *blank = arena_printf(covering->arena, "%s%s", covering->jail->blank,
                                     slice_ends_with(slice_of(path), S(".xml")) ? ".xml" : "");
    strings_extend(covering->arena, covering->args,
                   S_ISDIR(status.st_mode) ? STRINGS("--tmpfs", path, "--remount-ro", path)
                                           : STRINGS("--ro-bind", blank, path));
}

static bool cover_blocking(void *arg, Error *err) {
    const Covering *covering = arg;
    const Jail *jail = covering->jail;
    Arena *arena = covering->arena;
    const char *our_store = path_join(arena, jail->certificates, JAVA_STORE);
    EACH (tool, jail->managed) {
        Strings paths = managed_tool_paths(tool, MANAGED_PRIVATE_PATHS, arena);
        EACH (path, paths) {
            cover(covering, *path);
        }
        Strings stores = managed_tool_paths(tool, MANAGED_JAVA_STORES, arena);
        EACH (store, stores) {
            strings_extend(arena, covering->args, STRINGS("--ro-bind-try", our_store, *store));
        }
    }
    /* Those who want Rust are apt to list ~/.cargo. */
    EACH (folder, jail->shared_folders) {
        EACH (name, STRINGS("credentials", "credentials.toml")) {
            cover(covering, path_join(arena, *folder, *name));
        }
    }
    return true;
}

void toolchains_cover_private(const Jail *jail, Arena *arena, Strings *args) {
    offload(cover_blocking, &(Covering){jail, arena, args}, IGNORE_ERROR);
}
